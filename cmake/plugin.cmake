# fitmill_add_plugin(NAME SOURCE...) builds a custom model as NAME.so, for `fitmill --plugin`.
# It takes Fitmill's own code from the program that loads it.
function(fitmill_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_link_libraries(${name} PRIVATE fitmill_plugin)
endfunction()

add_library(fitmill_plugin INTERFACE)
target_compile_features(fitmill_plugin INTERFACE cxx_std_23)
target_include_directories(fitmill_plugin INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(fitmill_plugin INTERFACE fitmill_torch fmt::fmt nlohmann_json::nlohmann_json)
