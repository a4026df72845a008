# Each folder is a library, which may use only what it is linked to here.
function(fitmill_folder name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc ${name}/*/*.cc)
  list(FILTER sources EXCLUDE REGEX "/src/${name}/module/")
  add_library(fitmill_${name} STATIC ${sources})
  add_library(fitmill::${name} ALIAS fitmill_${name})
  set_target_properties(fitmill_${name} PROPERTIES EXPORT_NAME ${name} UNITY_BUILD ${FITMILL_BATCHES})
  set_property(GLOBAL APPEND PROPERTY FITMILL_FOLDERS fitmill_${name})
  target_compile_features(fitmill_${name} PUBLIC cxx_std_23)
  target_include_directories(fitmill_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fitmill_${name} ${ARGN})
endfunction()

# What is in a folder's `module` makes shared libraries beside the programs; see base/module.h.
function(fitmill_module path name)
  file(GLOB sources CONFIGURE_DEPENDS ${path}/*.cc)
  string(REGEX REPLACE "/.*" "" folder ${path})
  add_library(${name} MODULE ${sources})
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} UNITY_BUILD ${FITMILL_BATCHES})
  set_property(GLOBAL APPEND PROPERTY FITMILL_HELPERS ${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE fitmill_${folder} ${ARGN})
endfunction()

fitmill_folder(base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE yaml-cpp::yaml-cpp fitmill::xxhash LibArchive::LibArchive ${CMAKE_DL_LIBS})
# Our own programs are built side by side, but those of a project that holds this one are not.
set_source_files_properties(base/process.cc PROPERTIES COMPILE_DEFINITIONS
  FITMILL_PROGRAM_DIR="$<IF:$<BOOL:${PROJECT_IS_TOP_LEVEL}>,../${FITMILL_HELPER_DIR},${CMAKE_RUNTIME_OUTPUT_DIRECTORY}>")
fitmill_folder(kernels PUBLIC fitmill_base PRIVATE hwy::hwy)
set_target_properties(fitmill_kernels PROPERTIES UNITY_BUILD OFF)  # Each includes itself.
fitmill_folder(features PUBLIC fitmill_base PRIVATE fitmill::xxhash hwy::hwy_contrib hwy::hwy)
fitmill_folder(embedding PUBLIC fitmill_kernels)
fitmill_folder(metrics PUBLIC fitmill_base PRIVATE hwy::hwy_contrib hwy::hwy)
fitmill_folder(storage PUBLIC fitmill_base
  PRIVATE LibArchive::LibArchive fitmill::isal fitmill::iconv)
fitmill_module(storage/module fitmill-stores fitmill::arrow)
fitmill_folder(data PUBLIC fitmill_storage fitmill_features
  PRIVATE fitmill_kernels fitmill::xxhash hwy::hwy LibArchive::LibArchive simdjson::simdjson
          Crc32c::crc32c)
fitmill_module(data/module fitmill-tables fitmill::arrow)
# What a program that reads Parquet or object stores needs at run time.
add_custom_target(fitmill-modules)
add_dependencies(fitmill-modules fitmill-stores fitmill-tables)
fitmill_folder(distribute PUBLIC fitmill_base)
if(FITMILL_SERVICES)
  fitmill_module(distribute/module/mpi fitmill-mpi fitmill::mpi)
  fitmill_module(distribute/module/grpc fitmill-grpc gRPC::grpc++)
  add_custom_target(fitmill-transports)
  add_dependencies(fitmill-transports fitmill-mpi fitmill-grpc)
  fitmill_folder(jobs PUBLIC fitmill_base
    PRIVATE fitmill_storage SQLite3::SQLite3 re2::re2 yaml-cpp::yaml-cpp CURL::libcurl)
  set_source_files_properties(jobs/agent/mpi.cc PROPERTIES
    COMPILE_DEFINITIONS FITMILL_MPIRUN="${MPIRUN_PROGRAM}")
  fitmill_embed_python(fitmill_jobs jobs/python/*.py)
endif()

if(FITMILL_ENGINE)
  fitmill_folder(models
    PUBLIC fitmill_features fitmill_embedding fitmill_metrics fitmill::torch PRIVATE ${CMAKE_DL_LIBS})
  fitmill_folder(device PUBLIC fitmill_models)
  # A kernel reads four floats at once, through a pointer to a struct of them.
  target_compile_options(fitmill_device PRIVATE -fno-strict-aliasing)
  fitmill_folder(bundle PUBLIC fitmill_device PRIVATE fitmill_storage fitmill::xxhash)
  fitmill_folder(estimator PUBLIC fitmill_bundle fitmill_data PRIVATE fitmill_distribute)
  add_dependencies(fitmill_bundle fitmill-modules)
  if(FITMILL_CUDA)
    fitmill_module(device/module fitmill-cuda ${TORCH_CUDA_LIBRARY} ${C10_CUDA_LIBRARY} CUDA::cudart)
    target_sources(fitmill-cuda PRIVATE device/module/launch.cu)
    target_compile_options(fitmill-cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
    add_dependencies(fitmill_bundle fitmill-cuda)
  endif()
endif()
if(FITMILL_ENGINE AND FITMILL_SERVICES)
  fitmill_module(bundle/module fitmill-onnx ${ONNXRUNTIME_LIBRARY})
  target_include_directories(fitmill-onnx SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
  add_dependencies(fitmill_estimator fitmill-onnx fitmill-transports)
  fitmill_folder(runtimes PUBLIC fitmill_bundle fitmill_data simdjson::simdjson PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(fitmill_runtimes SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
  fitmill_embed_python(fitmill_runtimes runtimes/python/*.py jobs/python/sagemaker_containers.py)
  fitmill_folder(serve PUBLIC fitmill_runtimes)
  target_include_directories(fitmill_serve SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
  # Each protocol gives its functions the same names.
  file(GLOB protocols serve/protocols/*.cc)
  set_source_files_properties(${protocols} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(fitmill_serve PRIVATE FITMILL_VERSION="${PROJECT_VERSION}")
endif()
add_subdirectory(cli)

# The targets left out add nothing for fp32, or have vectors of no fixed size.
target_compile_definitions(fitmill_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV)")
