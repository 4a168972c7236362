// Options as the words that ptxas and the linkers take.
#pragma once

#include <string>
#include <vector>

#include "jitweld/api/job.hpp"

JITWELD_BEGIN
namespace detail {

// The flags of a unit that the job does not give in any case.
inline std::vector<std::string> own_flags_of(const std::vector<std::string>& of_unit, const link_options& options) {
  std::vector<std::string> flags;
  for (const std::string& flag : of_unit) {
    const bool is_implied =
        (flag == "-g" && options.debug) || (flag == "-lineinfo" && (options.line_info || options.debug));
    add_if(flags, !is_implied && !is_listed(options.ptxas_flags, flag), flag);
  }
  return flags;
}

// ptxas takes the last of two values, so the link's own flags come last.
inline std::vector<std::string> ptxas_flags_for(const link_job& job, const link_unit& unit) {
  const link_options& options = job.options;
  // -v is the only source of the spill counts.
  std::vector<std::string> flags{cat({"-arch=", job.target}), "-v"};
  if (options.max_registers != 0) flags.push_back(cat({"-maxrregcount=", options.max_registers}));
  add_if(flags, !options.optimize, "-O0");
  add_if(flags, options.debug, "-g");
  add_if(flags, options.line_info && !options.debug, "-lineinfo");
  append(flags, own_flags_of(unit.ptxas_flags, options));
  append(flags, options.ptxas_flags);
  return flags;
}

// For nvJitLink and nvlink alike.
inline std::vector<std::string> keep_flags_for(const link_job& job) {
  const link_options& options = job.options;
  std::vector<std::string> flags;
  flags.reserve(options.kernels.size() + options.variables.size() + 1);
  for (const std::string& kernel : options.kernels) flags.push_back("-kernels-used=" + kernel);
  for (const std::string& variable : options.variables) flags.push_back("-variables-used=" + variable);
  // Naming only variables would remove every kernel; under LTO, naming only kernels would remove the host's variables.
  add_if(flags, options.kernels.empty() && !options.variables.empty(), "-kernels-used=*");
  const bool keeps_variables = options.variables.empty() && !options.remove_unused_variables;
  add_if(flags, job.lto && !options.kernels.empty() && keeps_variables, "-variables-used=*");
  return flags;
}

}  // namespace detail

JITWELD_END
