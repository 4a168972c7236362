# The command line, the worker, the drop-in nvJitLink and the proxy of `jitweld run`, under JITWELD_BUILD_PROGRAMS.
find_package(CLI11 2.5 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

if(PROJECT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(own_cxx_library -static-libstdc++ -static-libgcc)
if(JITWELD_SELF_CONTAINED)
  add_link_options(${own_cxx_library})
endif()

# The programs open hiredis at run time, for JITWELD_CACHE_URL; see common/cache_server.hpp.
find_path(JITWELD_HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
find_library(JITWELD_HIREDIS_LIBRARY libhiredis.so)
if(JITWELD_HIREDIS_INCLUDE_DIR AND JITWELD_HIREDIS_LIBRARY)
  get_filename_component(hiredis "${JITWELD_HIREDIS_LIBRARY}" REALPATH)
  if(JITWELD_SELF_CONTAINED)
    install(FILES "${hiredis}" DESTINATION lib/jitweld RENAME hiredis.so)
    # Its licence stands at the top of this header.
    install(FILES "${JITWELD_HIREDIS_INCLUDE_DIR}/hiredis/hiredis.h" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/jitweld")
    set(hiredis hiredis.so)
  endif()
  include_directories(SYSTEM "${JITWELD_HIREDIS_INCLUDE_DIR}")
  add_compile_definitions("JITWELD_HIREDIS=\"${hiredis}\"")
else()
  message(STATUS "jitweld: hiredis was not found, so the programs will not use JITWELD_CACHE_URL")
endif()

add_executable(jitweld-worker worker/main.cpp)
target_link_libraries(jitweld-worker PRIVATE jitweld::jitweld)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(jitweld-cli ${cli_sources})
set_target_properties(jitweld-cli PROPERTIES OUTPUT_NAME jitweld UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(jitweld-cli PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(jitweld-cli PRIVATE jitweld::jitweld CLI11::CLI11 nlohmann_json::nlohmann_json)
# A self-contained build holds nothing of NVIDIA's, and does not depend on the toolkit that happens to be there.
if(TARGET jitweld::ptxcompiler AND NOT JITWELD_SELF_CONTAINED)
  target_link_libraries(jitweld-cli PRIVATE jitweld::ptxcompiler)
  target_compile_definitions(jitweld-cli PRIVATE JITWELD_HAVE_NVPTXCOMPILER)
endif()
if(JITWELD_INSTALL)
  install(TARGETS jitweld-cli jitweld-worker)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(jitweld-nvjitlink-session OBJECT
    nvjitlink/c_api.cpp nvjitlink/host_folders.cpp nvjitlink/session.cpp nvjitlink/vendor.cpp)
  set_target_properties(jitweld-nvjitlink-session PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON)
  target_include_directories(jitweld-nvjitlink-session PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(jitweld-nvjitlink-session PUBLIC jitweld::jitweld)
  foreach(major 12 13)
    set(library jitweld-nvjitlink-${major})
    add_library(${library} SHARED nvjitlink/exports.cpp)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME nvJitLink SUFFIX ".so.${major}")
    target_compile_definitions(${library} PRIVATE NVJITLINK_MAJOR=${major})
    target_link_libraries(${library} PRIVATE jitweld-nvjitlink-session)
    target_link_options(${library} PRIVATE
      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/nvjitlink/exports-${major}.lds" "LINKER:-z,nodelete")
    # In a folder of its own, so that no program gets it without asking.
    if(JITWELD_INSTALL)
      install(TARGETS ${library} DESTINATION "${CMAKE_INSTALL_LIBDIR}/jitweld")
    endif()
  endforeach()

  # Linking against these makes the proxy need their names; see common/run_settings.hpp.
  foreach(name jitweld_driver cuda)
    add_library(jitweld-name-${name} SHARED cuda/empty.cpp)
    set_target_properties(jitweld-name-${name} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY names)
  endforeach()
  file(GLOB proxy_sources CONFIGURE_DEPENDS cuda/*.cpp)
  add_library(jitweld-proxy SHARED ${proxy_sources})
  set_target_properties(jitweld-proxy PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY cuda
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
  target_include_directories(jitweld-proxy PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(jitweld-proxy PRIVATE jitweld::jitweld
    -Wl,--push-state,--no-as-needed jitweld-name-jitweld_driver jitweld-name-cuda -Wl,--pop-state)
  target_link_options(jitweld-proxy PRIVATE ${own_cxx_library}
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cuda/exports.lds" "LINKER:-z,nodelete,-Bsymbolic,--disable-new-dtags")
  if(JITWELD_INSTALL)
    install(TARGETS jitweld-proxy DESTINATION "${CMAKE_INSTALL_LIBDIR}/jitweld/cuda")
  endif()
endif()
