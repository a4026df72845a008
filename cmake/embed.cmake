# Compiles the Python files that match some patterns into a target, which finds them in "python_files.h".
function(fitmill_embed_python target)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    file(READ ${file} text)
    string(APPEND entries "    {\"${name}\", R\"python(${text})python\"},\n")
  endforeach()
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated/${target})
  file(CONFIGURE OUTPUT ${generated}/python_files.h @ONLY CONTENT [[
#pragma once
#include <string_view>
#include <utility>
constexpr std::pair<std::string_view, std::string_view> kPythonFiles[] = {
@entries@};
]])
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
endfunction()
