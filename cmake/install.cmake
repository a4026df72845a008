# The component `programs` is the command line, and `cxx` what find_package(fitmill) finds.
include(CMakePackageConfigHelpers)

get_property(folders GLOBAL PROPERTY FITMILL_FOLDERS)
get_property(helpers GLOBAL PROPERTY FITMILL_HELPERS)
install(TARGETS fitmill COMPONENT programs DESTINATION bin)
install(TARGETS ${helpers} COMPONENT programs DESTINATION ${FITMILL_HELPER_DIR})

set(package_dir lib/cmake/fitmill)
install(TARGETS ${folders} EXPORT fitmill-targets COMPONENT cxx DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/fitmill COMPONENT cxx DESTINATION include)
install(EXPORT fitmill-targets NAMESPACE fitmill:: COMPONENT cxx DESTINATION ${package_dir})
configure_package_config_file(cmake/fitmill-config.cmake.in fitmill-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS FITMILL_HELPER_DIR)
write_basic_package_version_file(fitmill-config-version.cmake COMPATIBILITY SameMinorVersion)
install(
  FILES ${PROJECT_BINARY_DIR}/fitmill-config.cmake ${PROJECT_BINARY_DIR}/fitmill-config-version.cmake
        cmake/dependencies.cmake cmake/plugin.cmake cmake/program_dir.cc
  COMPONENT cxx DESTINATION ${package_dir})
