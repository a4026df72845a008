# The real TensorBoard, which the tests ask to read a run's event files.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - tensorboard=2.20.0
  - setuptools<81  # It imports pkg_resources.
