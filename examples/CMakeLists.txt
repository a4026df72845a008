foreach(name train_and_predict custom_model custom_input)
  string(REPLACE _ - program example-${name})
  add_executable(${program} ${name}.cc)
  target_link_libraries(${program} PRIVATE fitmill::estimator)
endforeach()

add_executable(example-submit-job submit_job.cc)
target_link_libraries(example-submit-job PRIVATE fitmill::jobs)
add_dependencies(example-submit-job fitmill-job-programs)

fitmill_add_plugin(my_deepfm custom_model.cc)
target_compile_definitions(my_deepfm PRIVATE AS_PLUGIN)
set_target_properties(my_deepfm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_custom_target(examples)
add_dependencies(examples
  example-train-and-predict example-custom-model example-custom-input example-submit-job my_deepfm)
