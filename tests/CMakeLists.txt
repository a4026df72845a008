find_package(GTest REQUIRED)
include(GoogleTest)

set(folders base features embedding metrics storage data)
if(FITMILL_ENGINE)
  # The kernels need no LibTorch, but their oracles do.
  list(APPEND folders kernels models bundle estimator)
endif()

add_executable(fitmill-tests support.cc)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  target_sources(fitmill-tests PRIVATE ${sources})
  target_link_libraries(fitmill-tests PRIVATE fitmill_${folder})
endforeach()
target_include_directories(fitmill-tests PRIVATE .)
target_compile_options(fitmill-tests PRIVATE -O1)
target_link_libraries(fitmill-tests PRIVATE GTest::gmock_main hwy::hwy)
gtest_discover_tests(fitmill-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
