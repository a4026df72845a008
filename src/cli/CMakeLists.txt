# A program that `fitmill` or a library starts.
function(fitmill_helper name)
  add_executable(${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY FITMILL_HELPERS ${name})
endfunction()

add_library(fitmill_cli STATIC commands.cc guard.cc)
target_include_directories(fitmill_cli PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fitmill_cli PUBLIC fitmill_base)

if(FITMILL_SERVICES)
  fitmill_helper(fitmill-guard process_guard.cc)
  target_link_libraries(fitmill-guard PRIVATE fitmill_cli)

  fitmill_helper(fitmill-agent agent.cc)
  target_link_libraries(fitmill-agent PRIVATE fitmill_cli fitmill_jobs)

  # What a program that submits jobs needs at run time.
  add_custom_target(fitmill-job-programs)
  add_dependencies(fitmill-job-programs fitmill-agent fitmill-guard fitmill-modules)
endif()

if(NOT FITMILL_ENGINE)
  return()
endif()

fitmill_helper(fitmill-engine engine.cc engine_commands.cc)
set_target_properties(fitmill-engine PROPERTIES ENABLE_EXPORTS ON)  # For plug-ins.
target_compile_definitions(fitmill-engine PRIVATE FITMILL_SERVICES=$<BOOL:${FITMILL_SERVICES}>)
target_link_libraries(fitmill-engine PRIVATE fitmill_cli fitmill_estimator CLI11::CLI11)

add_executable(fitmill launcher.cc)
target_compile_definitions(fitmill PRIVATE FITMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(fitmill PRIVATE fitmill_cli)
add_dependencies(fitmill fitmill-engine)

if(NOT FITMILL_SERVICES)
  return()
endif()

add_library(fitmill_job_cli STATIC job_flags.cc job_output.cc)
target_link_libraries(fitmill_job_cli PUBLIC fitmill_cli fitmill_jobs CLI11::CLI11)

fitmill_helper(fitmill-jobs jobs.cc steps.cc)
target_link_libraries(fitmill-jobs PRIVATE fitmill_job_cli)

fitmill_helper(fitmill-endpoints endpoints.cc)
target_link_libraries(fitmill-endpoints PRIVATE fitmill_job_cli)

target_sources(fitmill-engine PRIVATE serve_command.cc)
target_link_libraries(fitmill-engine PRIVATE fitmill_job_cli fitmill_serve)
add_dependencies(fitmill fitmill-endpoints fitmill-jobs fitmill-job-programs)
