# SageMaker's own training toolkit: the oracle for a script's environment and arguments.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - gcc  # It has one C file, and no wheel.
  - pip
  - pip:
      - sagemaker-training==5.1.4
