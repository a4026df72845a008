# Chainer with Open MPI. It needs numpy.distutils, and so an older Python, NumPy and setuptools.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - chainer=7.8.1
  - mpi4py=4
  - openmpi=5
  - numpy=1.23
  - setuptools<74
