# xLearn is published as source only. It builds with -O3 -march=native, and not with CMake 4.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - gxx_linux-64=16.2.0
  - cmake=3.31
  - make
  - pip
  - pip:
      - xlearn==0.40a1
