find_package(GTest REQUIRED)
include(GoogleTest)

set(folders base features embedding metrics storage data distribute jobs)
if(FITMILL_ENGINE)
  # The kernels need no LibTorch, but their oracles do.
  list(APPEND folders kernels models bundle estimator serve)
endif()

add_executable(fitmill-tests support.cc)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  target_sources(fitmill-tests PRIVATE ${sources})
  target_link_libraries(fitmill-tests PRIVATE fitmill_${folder})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_target_properties(fitmill-tests PROPERTIES UNITY_BUILD ${FITMILL_BATCHES} UNITY_BUILD_MODE GROUP)
target_include_directories(fitmill-tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_compile_options(fitmill-tests PRIVATE -O1)
target_link_libraries(fitmill-tests PRIVATE GTest::gmock_main hwy::hwy re2::re2)
add_dependencies(fitmill-tests fitmill-job-programs)
gtest_discover_tests(fitmill-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     TEST_FILTER "-RanksTest.*")

if(FITMILL_ENGINE)
  add_test(NAME RanksTest
    COMMAND ${MPIRUN_PROGRAM} --allow-run-as-root --host localhost:3 -n 3 --bind-to none
            --mca pml ob1 --mca btl self,sm --mca patcher ^overwrite
            $<TARGET_FILE:fitmill-tests> --gtest_filter=RanksTest.*)
  # Open MPI frees little when it ends, and its patcher breaks ASan's own mmap.
  set_tests_properties(RanksTest PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endif()
