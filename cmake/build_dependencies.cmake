# What only the programs, the modules and the libraries' own sources need.
find_package(CLI11 REQUIRED)
# Not find_package(Arrow), which looks for each of the libraries that Arrow itself uses.
fitmill_find(arrow arrow/api.h parquet arrow)

if(FITMILL_SERVICES)
  find_package(gRPC CONFIG REQUIRED)
  # Not find_package(MPI), which wants the compiler that MPI was built with.
  fitmill_find(mpi mpi.h mpi)
  find_program(MPIRUN_PROGRAM mpirun REQUIRED)
  find_path(BOOST_INCLUDE_DIR boost/beast.hpp REQUIRED)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session REQUIRED)
  find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
endif()

if(FITMILL_CUDA)
  # From the A100 on. Later cards compile the last one's PTX when they first load it.
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs to compile for")
  set(CMAKE_CUDA_STANDARD 20)  # The newest that nvcc 13 has.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  find_library(TORCH_CUDA_LIBRARY torch_cuda REQUIRED)
  find_library(C10_CUDA_LIBRARY c10_cuda REQUIRED)
endif()
