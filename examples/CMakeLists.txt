foreach(name train_and_predict custom_model custom_input)
  string(REPLACE _ - program example-${name})
  add_executable(${program} ${name}.cc)
  target_link_libraries(${program} PRIVATE fitmill::estimator)
endforeach()

foreach(name submit_job deploy_job)
  string(REPLACE _ - program example-${name})
  add_executable(${program} ${name}.cc)
  target_link_libraries(${program} PRIVATE fitmill::jobs)
  add_dependencies(${program} fitmill)
endforeach()

fitmill_add_plugin(my_deepfm custom_model.cc)
target_compile_definitions(my_deepfm PRIVATE AS_PLUGIN)
set_target_properties(my_deepfm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_custom_target(examples)
add_dependencies(examples
  example-train-and-predict example-custom-model example-custom-input
  example-submit-job example-deploy-job my_deepfm)
