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
  set(inputs)
  set(keywords FORMAT ARCH DEFINES FLAGS BASE_DIR INCLUDE_DIRS FRAGMENTS HEADERS)
  set(keys format arch define flag base include fragment header)
  foreach(keyword key IN ZIP_LISTS keywords keys)
    foreach(value IN LISTS given_${keyword})
      if(key MATCHES "base|include|fragment|header")
        get_filename_component(value "${value}" ABSOLUTE)
      endif()
      if(key MATCHES "fragment|header")
        list(APPEND inputs "${value}")
      endif()
      list(APPEND arguments ${key} "${value}")
    endforeach()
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
  target_sources(${target} PRIVATE "${output}.cpp" "${output}.hpp")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

cmake_policy(POP)
