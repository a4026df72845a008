find_package(Python 3.13 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 REQUIRED CONFIG)

# The package as it can be imported from the build folder: links to its sources and its modules.
set(package ${CMAKE_CURRENT_BINARY_DIR}/fitmill)
file(MAKE_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fitmill fitmill/*.*)
foreach(file IN LISTS package_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fitmill/${file} ${package}/${file} SYMBOLIC)
endforeach()
add_custom_target(fitmill-python)

set(installed_package lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/fitmill)
cmake_path(RELATIVE_PATH FITMILL_HELPER_DIR BASE_DIRECTORY ${installed_package} OUTPUT_VARIABLE helpers)
if(SKBUILD)
  set(installed_package ${SKBUILD_PLATLIB_DIR}/fitmill)
endif()
install(DIRECTORY fitmill/ COMPONENT python DESTINATION ${installed_package} PATTERN __pycache__ EXCLUDE)
find_library(TORCH_PYTHON_LIBRARY torch_python HINTS ${Python_SITEARCH}/torch/lib REQUIRED)

# The module fitmill._NAME, from native/NAME. It is built beside the programs, to find them.
function(fitmill_python_module name)
  file(GLOB sources CONFIGURE_DEPENDS native/*.cc native/${name}/*.cc)
  Python_add_library(_${name} MODULE WITH_SOABI ${sources} ${PROJECT_SOURCE_DIR}/cmake/program_dir.cc)
  target_compile_definitions(_${name} PRIVATE FITMILL_INSTALLED_HELPERS="${helpers}")
  set_target_properties(_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    CXX_VISIBILITY_PRESET hidden UNITY_BUILD ${FITMILL_BATCHES})
  target_include_directories(_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(_${name} PRIVATE pybind11::headers ${ARGN})
  add_custom_command(TARGET _${name} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    $<TARGET_FILE:_${name}> ${package}/$<TARGET_FILE_NAME:_${name}>)
  add_dependencies(fitmill-python _${name})
  install(TARGETS _${name} COMPONENT python DESTINATION ${installed_package})
endfunction()

fitmill_python_module(engine fitmill_estimator ${TORCH_PYTHON_LIBRARY})
if(FITMILL_SERVICES)
  fitmill_python_module(jobs fitmill_jobs)
  add_dependencies(_jobs fitmill-job-programs)
endif()
