// What the driver would do with a unit of device code on one GPU. `jitweld run` and `jitweld doctor` judge alike.
#pragma once

#include <algorithm>
#include <jitweld/detail/code/inputs/select.hpp>
#include <jitweld/detail/releases/tables.hpp>
#include <optional>
#include <string>
#include <vector>

namespace programs {

namespace jw = jitweld;

struct gpu_host {
  jw::cuda_version driver;
  jw::arch device;
};

enum class cubin_use : unsigned char { preferred, last_resort };

// The entry that the driver takes: a cubin if there is one, or else the nearest PTX. Null if none runs on the device.
inline const jw::detail::entry* entry_for(const jw::detail::translation_unit& unit, jw::arch device,
                                          cubin_use cubins = cubin_use::preferred) {
  // A device also runs the code that was made for it alone, such as sm_90a.
  const std::vector<const jw::detail::entry*> fitting =
      jw::detail::candidates_for(unit, jw::sm(device.number, jw::arch_suffix::a));
  const auto first_of = [&fitting](jw::code_kind kind) -> const jw::detail::entry* {
    const auto found = std::find_if(fitting.begin(), fitting.end(), [kind](auto* code) { return code->kind == kind; });
    return found == fitting.end() ? nullptr : *found;
  };
  const jw::detail::entry* const cubin = first_of(jw::code_kind::cubin);
  const jw::detail::entry* const ptx = first_of(jw::code_kind::ptx);
  return ptx != nullptr && (cubin == nullptr || cubins == cubin_use::last_resort) ? ptx : cubin;
}

// The oldest release that compiles this PTX or links this cubin; `never` for a PTX ISA that is newer than the tables.
// A cubin tells its release only once it is opened.
inline jw::cuda_version release_needed_by(const jw::detail::entry& code) {
  if (code.kind != jw::code_kind::ptx) return code.producer;
  return jw::detail::first_release_with(code.ptx_version).value_or(jw::detail::never);
}

// A release that is newer than the tables is trusted with PTX that is.
inline bool is_too_new_for(jw::cuda_version release, jw::cuda_version needed) {
  return needed == jw::detail::never ? release <= jw::detail::newest_known_release : needed > release;
}

inline std::string release_text(jw::cuda_version needed) {
  using jw::detail::cat;
  return needed == jw::detail::never ? cat({"a release after CUDA ", jw::detail::newest_known_release})
                                     : cat({"CUDA ", needed});
}

// Whether a toolkit can make code that this driver loads, which holds only within a major version.
inline bool toolkit_can_help(jw::cuda_version driver, jw::cuda_version needed) {
  return jw::major_of(std::min(needed, jw::detail::newest_known_release)) <= jw::major_of(driver);
}

// A sentence that says what to install, for code that is too new for the driver and for every toolkit.
inline std::string what_to_install(jw::cuda_version driver, jw::cuda_version needed) {
  using jw::detail::cat;
  if (!toolkit_can_help(driver, needed))
    return cat({"Install a driver for ", release_text(needed), ": no toolkit bridges a major version."});
  const std::string package = jw::major_of(driver) == 12 ? "nvidia-cuda-nvcc-cu12" : "nvidia-cuda-nvcc";
  return cat({"Install the compilers of ", release_text(needed), " or later (pip's ", package,
              ", or conda's cuda-nvcc-tools) and name their folder in CUDA_HOME, or update the driver."});
}

}  // namespace programs
