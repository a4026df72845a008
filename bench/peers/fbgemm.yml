# FBGEMM 1.9 is built against PyTorch 2.14. It supplies the fused tables of TorchRec 1.9.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch=2.14.1=cpu*
  - numpy=2.5.4
  - pyarrow=25.0.0
  - pip
  - pip:
      - fbgemm-gpu-cpu==1.9.0
