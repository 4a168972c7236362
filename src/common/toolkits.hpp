// Every toolkit on the machine, and not only the first: PTX that is too new may suit any of them.
#pragma once

#include <jitweld/detail/cuda/search/programs.hpp>
#include <optional>
#include <string>
#include <vector>

#include "src/common/installation.hpp"

namespace programs {

// One ptxas, with the linkers of its release. Each toolchain searches at its first use. Thread-safe.
struct toolkit {
  // It opens no library. One that we opened would be the one that the host gets when it asks for that name.
  jw::toolchain programs_only;
  jw::toolchain with_nvjitlink;

  // Unset if its ptxas does not run.
  std::optional<jw::cuda_version> release() const { return jw::detail::find_ptxas(programs_only).version; }
};

// In the order of the search. No program is run yet.
inline std::vector<toolkit> installed_toolkits(const jw::toolchain_options& options) {
  std::vector<toolkit> toolkits;
  for (const std::string& ptxas :
       jw::detail::program_search(installed_toolchain(options), jw::tool::ptxas, {}, {}).candidates) {
    jw::toolchain_options own = options;
    own.ptxas = ptxas;
    own.roots = {jw::detail::root_of(ptxas)};
    const jw::toolchain with_nvjitlink(own);
    own.nvjitlink.find_symbol = [](const char* /*name*/) -> void* { return nullptr; };
    toolkits.push_back({jw::toolchain(own), with_nvjitlink});
  }
  return toolkits;
}

}  // namespace programs
