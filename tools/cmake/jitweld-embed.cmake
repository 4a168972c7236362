# jitweld_embed(TARGET NAME name [FRAGMENTS file...] [HEADERS file...] [FORMAT ltoir|ptx] [ARCH sm_NN] [BASE_DIR folder]
#               [INCLUDE_DIRS folder...] [DEFINES macro...] [FLAGS flag...])
# Gives TARGET the header name.hpp, which declares name::library() and name::headers().
set_property(GLOBAL PROPERTY jitweld_embed_source "${jitweld_embed_source}")

cmake_policy(PUSH)
if(POLICY CMP0116)
  cmake_policy(SET CMP0116 NEW)
endif()

function(jitweld_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "NAME;FORMAT;ARCH;BASE_DIR" "FRAGMENTS;HEADERS;INCLUDE_DIRS;DEFINES;FLAGS")
  if(NOT given_NAME OR given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "jitweld_embed needs NAME, and a keyword before each other argument: ${ARGV}")
  endif()
  if(NOT TARGET jitweld-embed)
    get_property(source GLOBAL PROPERTY jitweld_embed_source)
    add_executable(jitweld-embed EXCLUDE_FROM_ALL "${source}")
    target_link_libraries(jitweld-embed PRIVATE jitweld::jitweld)
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/jitweld-embed-${target}")
  set(output "${folder}/${given_NAME}")
  file(MAKE_DIRECTORY "${folder}")
  set(arguments name "${given_NAME}" output "${output}" depfile "${output}.d" base "${CMAKE_CURRENT_SOURCE_DIR}")
  list(APPEND arguments source-dir "${CMAKE_CURRENT_SOURCE_DIR}")
  set(keywords FORMAT ARCH DEFINES FLAGS BASE_DIR INCLUDE_DIRS FRAGMENTS HEADERS)
  set(keys format arch define flag base include fragment header)
  foreach(keyword key IN ZIP_LISTS keywords keys)
    # Each list is one word that is never empty, whatever its generator expressions come to.
    string(REGEX REPLACE "\\\\?;" "$<SEMICOLON>" items ";${given_${keyword}}")
    list(APPEND arguments ${key}-list "${items}")
  endforeach()
  set(inputs)
  foreach(file IN LISTS given_FRAGMENTS given_HEADERS)
    if(NOT file MATCHES "\\$<|>$")
      get_filename_component(file "${file}" ABSOLUTE)
    endif()
    list(APPEND inputs "${file}")
  endforeach()

  set(toolkit)
  if(CUDAToolkit_ROOT)
    set(toolkit "JITWELD_TOOLKIT=${CUDAToolkit_ROOT}")
  endif()
  # Before 3.21 not every generator reads a depfile, and only the listed headers are watched.
  set(depfile)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.21)
    set(depfile DEPFILE "${output}.d")
  endif()
  add_custom_command(
    OUTPUT "${output}.cpp" "${output}.hpp"
    COMMAND "${CMAKE_COMMAND}" -E env ${toolkit} $<TARGET_FILE:jitweld-embed> ${arguments}
    DEPENDS jitweld-embed ${inputs}
    ${depfile}
    COMMENT "Embedding ${given_NAME}"
    VERBATIM)
  # A command is known only in its own directory, so a target of another one reaches it through a target here.
  get_target_property(home ${target} BINARY_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_target(jitweld-embed-${target}-${given_NAME} DEPENDS "${output}.cpp" "${output}.hpp")
    add_dependencies(${target} jitweld-embed-${target}-${given_NAME})
    set_source_files_properties("${output}.cpp" "${output}.hpp" TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)
  endif()
  target_sources(${target} PRIVATE "${output}.cpp" "${output}.hpp")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

cmake_policy(POP)
