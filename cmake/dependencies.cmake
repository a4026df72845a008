find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(hwy REQUIRED)
find_package(CLI11 REQUIRED)
find_package(LibArchive REQUIRED)
find_package(Crc32c REQUIRED)
find_package(simdjson REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)

# Not find_package(Arrow), which looks for each of the libraries that Arrow itself uses.
find_path(ARROW_INCLUDE_DIR arrow/api.h REQUIRED)
find_library(ARROW_LIBRARY arrow REQUIRED)
find_library(PARQUET_LIBRARY parquet REQUIRED)
add_library(fitmill_arrow INTERFACE)
target_include_directories(fitmill_arrow SYSTEM INTERFACE ${ARROW_INCLUDE_DIR})
target_link_libraries(fitmill_arrow INTERFACE ${PARQUET_LIBRARY} ${ARROW_LIBRARY})

# Inlined, because most keys are hashed from a few bytes.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(fitmill_xxhash INTERFACE)
target_include_directories(fitmill_xxhash SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(fitmill_xxhash INTERFACE XXH_INLINE_ALL)

if(FITMILL_SERVICES)
  find_package(SQLite3 REQUIRED)
  find_package(re2 REQUIRED)
  find_package(CURL REQUIRED)
  find_package(gRPC CONFIG REQUIRED)
  # Not find_package(MPI), which wants the compiler that MPI was built with.
  find_path(MPI_INCLUDE_DIR mpi.h REQUIRED)
  find_library(MPI_LIBRARY mpi REQUIRED)
  find_program(MPIRUN_PROGRAM mpirun REQUIRED)
  add_library(fitmill_mpi INTERFACE)
  target_include_directories(fitmill_mpi SYSTEM INTERFACE ${MPI_INCLUDE_DIR})
  target_link_libraries(fitmill_mpi INTERFACE ${MPI_LIBRARY})
  # Only headers: Beast has nothing else, and ONNX Runtime is loaded when a model needs it.
  find_path(BOOST_INCLUDE_DIR boost/beast.hpp REQUIRED)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session REQUIRED)
endif()

if(FITMILL_ENGINE)
  # Not find_package(Torch), which probes for CUDA, MKL and protobuf and changes the global flags.
  find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
  find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
  find_library(C10_LIBRARY c10 REQUIRED)
  add_library(fitmill_torch INTERFACE)
  target_include_directories(fitmill_torch SYSTEM INTERFACE
    ${TORCH_INCLUDE_DIR} ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)
  target_link_libraries(fitmill_torch INTERFACE ${TORCH_CPU_LIBRARY} ${C10_LIBRARY})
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
