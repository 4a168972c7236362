// Options as the words that ptxas and the linkers take.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "jitweld/inspect/elf.hpp"
#include "jitweld/link/job.hpp"
#include "jitweld/os/parallel.hpp"

JITWELD_BEGIN
namespace detail {

inline std::vector<std::string> ptxas_flags_for(const link_job& job) {
  const link_options& options = job.options;
  // -v is the only source of the spill counts.
  std::vector<std::string> flags{cat({"-arch=", job.target}), "-v"};
  if (options.max_registers != 0) flags.push_back(cat({"-maxrregcount=", options.max_registers}));
  if (!options.optimize) flags.emplace_back("-O0");
  if (options.debug) flags.emplace_back("-g");
  if (options.line_info && !options.debug) flags.emplace_back("-lineinfo");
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
  if (options.kernels.empty() && !options.variables.empty()) flags.emplace_back("-kernels-used=*");
  const bool keeps_variables = options.variables.empty() && !options.remove_unused_variables;
  if (job.lto && !options.kernels.empty() && keeps_variables) flags.emplace_back("-variables-used=*");
  return flags;
}

// Below this much PTX, ptxas's own threads cost more than they save.
inline constexpr std::size_t threaded_ptx_bytes = std::size_t{128} << 10;
inline constexpr cuda_version first_threaded_ptxas = cuda(12, 8);

inline bool sets_threads(const link_options& options) {
  return std::any_of(options.ptxas_flags.begin(), options.ptxas_flags.end(),
                     [](auto& flag) { return contains(flag, "split-compile"); });
}

// ptxas records its flags in the cubin. The count stays one digit, so that forget_threads() can even it out,
// and is never 1, with which ptxas lays the file out differently.
inline std::string threads_flag(const executor& workers) {
  return cat({"--split-compile=", std::clamp(jobs_of(workers), 2U, 9U)});
}

inline bytes forget_threads(const bytes& code) {
  const result<elf_file> elf = read_elf({}, code.view());
  const std::string_view note = elf ? elf->section(".note.nv.tkinfo") : std::string_view{};
  constexpr std::string_view flag = "-split-compile ";
  if (!contains(note, flag)) return code;
  std::string evened(code.view());
  const auto base = static_cast<std::size_t>(note.data() - code.data());
  for (std::size_t at = note.find(flag); at != npos && at + flag.size() < note.size(); at = note.find(flag, at + 1)) {
    evened[base + at + flag.size()] = '0';
  }
  return evened;
}

// The names of the inputs that a failure of the whole link may come from.
inline std::string subject_of(const link_job& job) {
  std::vector<std::string> names;
  for (const link_unit& unit : job.units) {
    if (names.size() < 6) add_once(names, unit.name);
  }
  return join(names) + (names.size() == 6 ? " and the rest" : "");
}

}  // namespace detail

JITWELD_END
