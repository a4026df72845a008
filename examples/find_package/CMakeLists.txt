# A project of its own, on an installed Fitmill:
#
#   cmake -S examples/find_package -B custom -DCMAKE_PREFIX_PATH=$CONDA_PREFIX && cmake --build custom
cmake_minimum_required(VERSION 4.4)
project(custom LANGUAGES CXX)

find_package(fitmill 0.1 REQUIRED)

add_executable(custom-model ../custom_model.cc)
target_link_libraries(custom-model PRIVATE fitmill::estimator)

fitmill_add_plugin(my_deepfm ../custom_model.cc)
target_compile_definitions(my_deepfm PRIVATE AS_PLUGIN)
