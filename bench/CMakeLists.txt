find_package(benchmark REQUIRED)

add_executable(fitmill-peak peak.cc)
target_link_libraries(fitmill-peak PRIVATE fitmill_kernels)

add_executable(fitmill-matmul-bench matmul_bench.cc)
target_link_libraries(fitmill-matmul-bench PRIVATE
  fitmill_kernels fitmill::torch benchmark::benchmark_main)

add_executable(fitmill-read read.cc)
target_include_directories(fitmill-read PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fitmill-read PRIVATE fitmill_estimator)

add_executable(fitmill-score score.cc)
target_link_libraries(fitmill-score PRIVATE fitmill_bundle)
