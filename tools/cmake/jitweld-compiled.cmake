# Defines jitweld::compiled, the engine for jitweld/compiled.hpp. It is built by the project that uses it, with that
# project's compiler and flags, and only if something links it.
get_property(jitweld_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT TARGET jitweld::compiled AND "CXX" IN_LIST jitweld_languages)
  add_library(jitweld_compiled STATIC EXCLUDE_FROM_ALL "${jitweld_engine_source}")
  add_library(jitweld::compiled ALIAS jitweld_compiled)
  set_target_properties(jitweld_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(jitweld_compiled PUBLIC jitweld::jitweld)
endif()
