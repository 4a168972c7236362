# Takes jitweld in the way that ROUTE names. JITWELD is the folder or the git URL that the way needs.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "find_package")
  find_package(jitweld ${VERSION} REQUIRED ${COMPONENTS})
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(jitweld GIT_REPOSITORY "${JITWELD}" GIT_TAG main)
  FetchContent_MakeAvailable(jitweld)
else()
  add_subdirectory("${JITWELD}" jitweld)
endif()

# Lower than jitweld needs, so that the target has to raise it.
set(CMAKE_CXX_STANDARD 11)

add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE jitweld::jitweld)

if(TARGET jitweld::ptxcompiler)
  add_executable(in_process EXCLUDE_FROM_ALL in_process.cpp)
  target_link_libraries(in_process PRIVATE jitweld::ptxcompiler)
endif()
