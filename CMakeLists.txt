cmake_minimum_required(VERSION 4.4)
project(fitmill VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Fitmill needs GCC 16 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

option(FITMILL_ENGINE "Build the folders that need LibTorch" ON)
option(FITMILL_SERVICES "Build jobs, serving, MPI, gRPC, and the runtimes of other frameworks' models" ON)
option(FITMILL_CUDA "Build the module for NVIDIA GPUs, which needs nvcc and a LibTorch with CUDA" OFF)
option(FITMILL_PIP "Take LibTorch and Arrow from Python packages" OFF)
option(FITMILL_PYTHON "Build the Python package" OFF)
option(FITMILL_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FITMILL_BATCHES "Compile the sources of a folder several at a time" ON)
set(FITMILL_SANITIZERS "" CACHE STRING "The value of -fsanitize=")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # The libraries go into modules too.
# Most of a source's time goes to LibTorch's and nlohmann's headers, so they are compiled in batches.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(FITMILL_HELPER_DIR libexec/fitmill)  # Where they are installed, but for `fitmill` itself.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# No contraction: a * b + c must round alike wherever the compiler inlines it.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-ffp-contract=off>")
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-semantic-interposition>)
add_link_options(LINKER:--as-needed)
if(FITMILL_SANITIZERS)
  add_compile_options(-fsanitize=${FITMILL_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
                      -Wno-maybe-uninitialized)  # Instrumented, <regex> sets this off falsely.
  add_link_options(-fsanitize=${FITMILL_SANITIZERS})
endif()

if(SKBUILD)
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()
if(FITMILL_PIP)
  include(cmake/pip.cmake)
endif()
include(cmake/dependencies.cmake)
include(cmake/build_dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/plugin.cmake)
add_subdirectory(src)
if(FITMILL_PYTHON)
  add_subdirectory(python)
endif()
if(FITMILL_ENGINE)
  include(cmake/install.cmake)
endif()

if(FITMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(FITMILL_ENGINE)
    add_subdirectory(bench)
    add_subdirectory(examples)
  endif()
endif()
