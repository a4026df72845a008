# The whole toolchain. `./dev` makes this environment in .env/ and remakes it when this file changes.
# Each version is the newest that can be installed beside this LibTorch.
name: fitmill
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=16.2.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # Libraries
  - libtorch=2.14.1=cpu*
  - libhwy=1.4.0
  - xxhash=0.8.3
  - fmt=12.1.0
  - cli11=2.7.2
  - yaml-cpp=0.8.0
  - nlohmann_json=3.12.0
  - libarchive=3.8.7=lgpl*
  - libcrc32c=1.1.2
  - libsqlite=3.54.1
  - re2=2025.11.05
  - libboost-headers=1.91.0
  - simdjson=4.6.11
  - libcurl=8.23.0
  - onnxruntime-cpp=1.24.2=*cpu
  - libarrow=25.0.0=*cpu
  - libparquet=25.0.0=*cpu
  - isa-l=2.32.1
  - libiconv=1.18
  - openmpi=5.0.11
  - libgrpc=1.82.1
  # The Python package, and what it works with
  - python=3.13
  - pybind11=3.0.4
  - scikit-build-core=1.1.1
  - numpy=2.5.4
  - pytorch=2.14.1=cpu*
  - pyarrow=25.0.0
  - pandas=3.0.6
  - polars=1.44.2
  - luigi=3.8.0
  # Tests, their oracles, benchmarks and lint
  - gtest=1.18.0
  - benchmark=1.9.5
  - clang-tools=22.1.0
  - clang-22=22.1.0  # For the built-in headers that clang-tidy needs.
  - scikit-learn=1.9.1
  - safetensors=0.7.0
  - pytest=9.1.1
  - ruff=0.16.9
  - mypy=1.20.0
  - pip=26.2.1
  - pip:  # conda-forge builds these against an older protobuf than LibTorch's.
      - onnx==1.24.0
      - onnxscript==0.7.2
