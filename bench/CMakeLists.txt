find_package(benchmark REQUIRED)

add_executable(fitmill-peak peak.cc)
target_link_libraries(fitmill-peak PRIVATE fitmill_kernels)

add_executable(fitmill-matmul-bench matmul_bench.cc)
target_link_libraries(fitmill-matmul-bench PRIVATE
  fitmill_kernels fitmill_torch benchmark::benchmark_main)
