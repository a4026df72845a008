# fitmill_add_plugin(NAME SOURCE...) builds a custom model as NAME.so, for `fitmill --plugin`.
# It takes Fitmill's own code from the program that loads it.
function(fitmill_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_link_libraries(${name} PRIVATE $<COMPILE_ONLY:fitmill::models> fitmill::torch fmt::fmt)
endfunction()
