// All that the driver reads in a cubin, by name, so that order and numbering do not matter.
// It shares no code with the library's readers, whose results it checks.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace test {

struct cubin_facts {
  explicit cubin_facts(std::string_view cubin);

  // By sort and owner, such as {"code", "fill"}. Static names and ptxas's helpers may have several values.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> values;

  std::set<std::string> kernels;
  std::set<std::string> reachable;  // the kernels, and what the call graph leads to from them
  std::map<std::string, unsigned> registers;
  std::map<std::string, std::uint32_t> stack_bytes;
  std::map<std::string, unsigned> addresses;             // for each variable, those in its initialiser
  std::set<std::string> unlisted_addresses;              // taken by relocations, and missing from the call graph
  std::map<std::string, std::set<std::string>> inlined;  // for each function, what its line table says that it inlines
};

}  // namespace test
