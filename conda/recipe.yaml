# The programs, the Python package and the C++ libraries. `./dev package` builds it.
package:
  name: fitmill
  version: 0.1.0

source:
  path: ..

build:
  script:
    # conda's own flags would replace -O3 and the kernels' choice of instructions.
    - unset CFLAGS CXXFLAGS CPPFLAGS
    - >-
      cmake -G Ninja -B package -DCMAKE_BUILD_TYPE=Release -DFITMILL_TESTS=OFF -DFITMILL_PYTHON=ON
      -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_PREFIX_PATH=$PREFIX -DPython_EXECUTABLE=$PYTHON
    - cmake --build package --parallel $CPU_COUNT --target install

requirements:
  build:
    - gxx_linux-64 16.*
    - cmake 4.4.*
    - ninja
  host:
    - python 3.13.*
    - pybind11 3.0.*
    - libtorch ==2.14.1 cpu*
    - pytorch ==2.14.1 cpu*
    - libarrow ==25.0.0 *cpu
    - libparquet ==25.0.0 *cpu
    - onnxruntime-cpp ==1.24.2 *cpu
    - libarchive 3.8.* lgpl*
    - cli11
    - fmt
    - isa-l
    - libboost-headers
    - libcrc32c
    - libcurl
    - libgrpc
    - libhwy
    - libiconv
    - libsqlite
    - nlohmann_json
    - openmpi
    - re2
    - simdjson
    - xxhash
    - yaml-cpp
  run:
    - python
    - numpy
    - pyarrow
    - ${{ pin_compatible('pytorch', upper_bound='x.x.x') }}
    - ${{ pin_compatible('onnxruntime-cpp', upper_bound='x.x') }}
    - ${{ pin_compatible('libhwy', upper_bound='x.x') }}
    # For programs that are built against it.
    - nlohmann_json
    - re2

tests:
  - script:
      - python -c "print('x,y'); [print(f'{i % 7},{i % 7 // 4}') for i in range(500)]" > rows.csv
      - fitmill train rows.csv --label y --model-dir model --set cache.dir=cache
      - python -c "import fitmill; assert fitmill.Predictor('model').evaluate('rows.csv')['auc'] > 0.9"

about:
  summary: Train, evaluate, export, deploy and predict with one tool
