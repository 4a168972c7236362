// A link that is told to remove kernels or variables.
#pragma once

#include "jitweld/detail/code/checks/constant_bank.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"

JITWELD_BEGIN
namespace detail {

// Under -kernels-used, nvJitLink and nvlink up to 13.2 drop the constants of an input if they equal another input's
// byte for byte, and leave every offset as it was. The link then fails only if the lost data held an address.
inline result<link_output> link_keeping_constants(const link_job& job, result<link_output> (*link)(const link_job&)) {
  result<link_output> output = link(job);
  if (keep_flags_for(job).empty()) return output;
  const bool is_suspect = output ? may_have_lost_constants(output->code, job.units)
                                 : contains(output.error().log(), "relocation is past end of offset");
  if (!is_suspect) return output;
  link_job whole = job;
  whole.options.kernels.clear();
  whole.options.variables.clear();
  output = link(whole);
  if (output) {
    output->warnings.push_back(warning({}, {"the linker removed no kernel or variable, as in doing so it can lose "
                                            "constants that are equal in two inputs. CUDA 13.5 does not"}));
  }
  return output;
}

}  // namespace detail

JITWELD_END
