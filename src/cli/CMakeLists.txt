add_library(fitmill_cli STATIC guard.cc)
target_include_directories(fitmill_cli PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fitmill_cli PUBLIC fitmill_base)

add_executable(fitmill-engine engine.cc engine_commands.cc)
set_target_properties(fitmill-engine PROPERTIES ENABLE_EXPORTS ON)  # For plug-ins.
target_link_libraries(fitmill-engine PRIVATE fitmill_cli fitmill_estimator CLI11::CLI11)

add_executable(fitmill launcher.cc)
target_compile_definitions(fitmill PRIVATE FITMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(fitmill PRIVATE fitmill_cli)
add_dependencies(fitmill fitmill-engine)
