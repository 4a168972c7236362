// What the tests can set and see of the stand-in driver. It loads nothing, but judges and records what it is given.
#pragma once

#include <string>
#include <vector>

namespace stand_in {

// A module or a library. Its handle points at this.
struct loaded {
  std::string call;
  const void* image = nullptr;
  std::string content;  // empty for the runtime's wrapper
  unsigned jit_options = 0;
  unsigned library_options = 0;
};

// A link state. Its handle points at this.
struct link {
  std::vector<std::string> inputs;
  std::vector<unsigned> option_counts;
};

inline constexpr const char* linked_by_driver = "linked by the driver";

// The tests set it only while no other thread calls the driver.
struct settings {
  int version = 13000;
  std::vector<int> devices = {90};  // the context is that of the last
  bool has_context = true;
  bool refuses_cubins = false;
};

extern "C" settings& stand_in_settings();

}  // namespace stand_in
