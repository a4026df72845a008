# Takes LibTorch and Arrow from the Python packages torch and pyarrow.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(fitmill_find_python_package name result)
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT folder)
    message(FATAL_ERROR "${Python3_EXECUTABLE} has no package ${name}; install it with pip")
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

fitmill_find_python_package(torch torch_folder)
fitmill_find_python_package(pyarrow arrow_folder)
list(PREPEND CMAKE_PREFIX_PATH ${torch_folder} ${arrow_folder})
# A wheel has no links without the version.
file(GLOB ARROW_LIBRARY ${arrow_folder}/libarrow.so.????)
file(GLOB PARQUET_LIBRARY ${arrow_folder}/libparquet.so.????)

# The carried libraries need the C++ library that came with them.
find_library(CARRIED_CXX_LIBRARY stdc++ PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES lib NO_DEFAULT_PATH)
if(NOT CARRIED_CXX_LIBRARY)
  message(FATAL_ERROR "Unpack the archive that `./dev carry` writes, so that it makes build/carried")
endif()
link_libraries(${CARRIED_CXX_LIBRARY})
