// Deciding whether the proxy compiles, and what. It looks at the code and the driver, and at no toolkit.
#pragma once

#include <jitweld/api/code_library.hpp>
#include <jitweld/api/options.hpp>
#include <optional>
#include <string>
#include <vector>

#include "src/common/device_fit.hpp"
#include "src/cuda/image.hpp"
#include "src/cuda/jit_options.hpp"

namespace proxy {

// The flags of `jitweld run`, and the driver's own variables. They are read at each call.
struct settings {
  bool only_mvc = false;
  bool lower_ptx = false;
  bool verbose = false;
  bool forces_jit = false;
  bool forbids_jit = false;

  static settings from_environment();
};

enum class motive : unsigned char { too_new, faster };

// An entry that is unpacked if it can be, with all its flags.
struct job_input {
  jw::detail::entry code;
  std::vector<std::string> ptxas_flags;
};

// One cubin to make. It borrows what its units do.
struct job {
  motive why = motive::faster;
  jw::cuda_version driver{};
  jw::cuda_version needed{};  // the oldest release that takes every input
  std::vector<job_input> inputs;
  std::vector<job_input> ptx_inputs;  // the same, with PTX in place of each cubin that has some; for lowering
  jw::link_options options;
  std::optional<std::string> obstacle;  // why only the driver can do it, though it is wanted
};

// Whether a link that has this unit may become ours, so that the driver should not start on it.
bool may_be_taken(const code_unit& unit, const programs::gpu_host& host, const settings& run);

// Unset if the driver does as well. Several units, or one cubin, are linked.
std::optional<job> job_for(const std::vector<code_unit>& units, const programs::gpu_host& host,
                           const compile_options& options, const settings& run);

// The same, for a module or a library. Machine code for the device is the driver's.
std::optional<job> job_for(const module_image& image, const programs::gpu_host& host, const compile_options& options,
                           const settings& run);

}  // namespace proxy
