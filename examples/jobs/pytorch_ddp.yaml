# fitmill job submit examples/jobs/pytorch_ddp.yaml
entry: pytorch_ddp.py
source_dir: .
inputs:
  training: /usr/share/datasets/fashion-mnist  # Debian's dataset-fashion-mnist.
instances: 2
distribution: torch
hyperparameters:
  epochs: 2
  learning-rate: 0.002
metrics:
  accuracy: accuracy=(.*?);
retries: 1
