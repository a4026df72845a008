# For --model mlp and --model cnn on Fashion-MNIST.
model:
  hidden: [256, 128]
  dropout: 0.1
optimizer:
  name: adam
  learning_rate: 0.003
  schedule: cosine
train:
  epochs: 8
  batch_size: 256
  shards: 2
valid:
  metric: accuracy
