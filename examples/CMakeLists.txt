add_executable(fitmill-example train_and_predict.cc)
target_link_libraries(fitmill-example PRIVATE fitmill::estimator)
