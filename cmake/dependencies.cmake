# What the libraries link to. The installed package runs this too.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(hwy REQUIRED)
find_package(LibArchive REQUIRED)
find_package(Crc32c REQUIRED)
find_package(simdjson REQUIRED)

# Makes the target fitmill::NAME of a header's folder and some libraries, where a project has no
# CMake package or one that does too much.
function(fitmill_find name header)
  string(TOUPPER ${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} REQUIRED)
  add_library(fitmill::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(fitmill::${name} INTERFACE ${${prefix}_INCLUDE_DIR})
  foreach(library IN LISTS ARGN)
    string(TOUPPER ${library}_LIBRARY variable)
    find_library(${variable} ${library} REQUIRED)
    target_link_libraries(fitmill::${name} INTERFACE ${${variable}})
  endforeach()
endfunction()

fitmill_find(isal isa-l.h isal)
fitmill_find(iconv iconv.h iconv)
# Inlined, because most keys are hashed from a few bytes.
fitmill_find(xxhash xxhash.h)
target_compile_definitions(fitmill::xxhash INTERFACE XXH_INLINE_ALL)

if(FITMILL_SERVICES)
  find_package(SQLite3 REQUIRED)
  find_package(re2 REQUIRED)
  find_package(CURL REQUIRED)
endif()

if(FITMILL_ENGINE)
  # Not find_package(Torch), which probes for CUDA, MKL and protobuf and changes the global flags.
  fitmill_find(torch ATen/ATen.h torch_cpu c10)
  target_include_directories(fitmill::torch INTERFACE ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)
endif()
