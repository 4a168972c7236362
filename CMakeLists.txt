# For projects that use jitweld. Its own tests and examples are built by Bazel.
cmake_minimum_required(VERSION 3.18...3.25)

file(STRINGS include/jitweld/detail/base/config.hpp jitweld_version REGEX "^#define JITWELD_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM jitweld_version REPLACE "^.* " "")
list(JOIN jitweld_version "." jitweld_version)
project(jitweld VERSION ${jitweld_version} DESCRIPTION "A run-time linker for CUDA device code" LANGUAGES CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" jitweld_is_top_level)
option(JITWELD_INSTALL "Install jitweld's headers and CMake package" ${jitweld_is_top_level})
option(JITWELD_BUILD_PROGRAMS "Build the command line, the worker and the stand-in libraries" OFF)
option(JITWELD_SELF_CONTAINED "Make those programs need no library beyond the C library, as in the wheel" OFF)

include(GNUInstallDirs)
add_library(jitweld INTERFACE)
add_library(jitweld::jitweld ALIAS jitweld)
target_compile_features(jitweld INTERFACE cxx_std_17)
target_include_directories(jitweld INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

# The installed package runs these four again, so that it suits the consumer's platform and toolkit.
include(tools/cmake/jitweld-platform.cmake)
include(tools/cmake/jitweld-ptxcompiler.cmake)
set(jitweld_engine_source "${PROJECT_SOURCE_DIR}/src/jitweld.cpp")
include(tools/cmake/jitweld-compiled.cmake)
set(jitweld_embed_source "${PROJECT_SOURCE_DIR}/src/embed/main.cpp")
include(tools/cmake/jitweld-embed.cmake)

if(JITWELD_BUILD_PROGRAMS)
  add_subdirectory(src)
endif()

if(JITWELD_INSTALL)
  include(CMakePackageConfigHelpers)
  set(jitweld_package_dir "${CMAKE_INSTALL_DATADIR}/cmake/jitweld")
  write_basic_package_version_file("${PROJECT_BINARY_DIR}/jitweld-config-version.cmake"
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
  install(DIRECTORY include/jitweld DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/jitweld")
  install(TARGETS jitweld EXPORT jitweld-targets)
  install(EXPORT jitweld-targets NAMESPACE jitweld:: DESTINATION "${jitweld_package_dir}")
  install(FILES src/embed/main.cpp src/embed/depfile.hpp DESTINATION "${jitweld_package_dir}/embed")
  install(FILES
    src/jitweld.cpp
    tools/cmake/jitweld-compiled.cmake
    tools/cmake/jitweld-config.cmake
    tools/cmake/jitweld-embed.cmake
    tools/cmake/jitweld-platform.cmake
    tools/cmake/jitweld-ptxcompiler.cmake
    "${PROJECT_BINARY_DIR}/jitweld-config-version.cmake"
    DESTINATION "${jitweld_package_dir}")
endif()
