# The test writes samples.cmake from docs/install.md.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

# Lower than jitweld needs, so that the target has to raise it.
set(CMAKE_CXX_STANDARD 11)

add_executable(app hello.cpp)
include(samples.cmake)

add_executable(large_project EXCLUDE_FROM_ALL hello_compiled.cpp)
target_link_libraries(large_project PRIVATE jitweld::compiled)

if(TARGET jitweld::ptxcompiler)
  add_executable(in_process EXCLUDE_FROM_ALL in_process.cpp)
  target_link_libraries(in_process PRIVATE jitweld::ptxcompiler)
endif()
