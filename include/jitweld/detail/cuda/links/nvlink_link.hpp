// A job as a run of nvlink.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/calls/run_program.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/search/programs.hpp"

JITWELD_BEGIN
namespace detail {

inline result<link_output> link_with_nvlink(const link_job& job) {
  std::vector<std::string> flags{cat({"-arch=", job.target})};
  add_if(flags, job.options.debug, "-g");
  add_if(flags, job.options.verbose, "-v");
  append(flags, keep_flags_for(job));
  append(flags, job.options.linker_flags);
  std::vector<program_input> files;

  for (const link_unit& unit : job.units)
    files.push_back({cat({files.size(), ".cubin"}), unit.name, unit.content.view()});

  const found_tool& nvlink = find_nvlink(job.config.toolchain);
  const result<program_result> ran =
      run_program({job.config, nvlink, flags, files, job.options.cancel, error_kind::link_failed});
  if (!ran) return ran.error();
  std::vector<diagnostic> notes = parse_log(tool::nvlink, ran->log, {});
  if (!ran->output.empty() && first_error(notes) == nullptr)
    return link_output{ran->output, ran->log, {}, std::move(notes)};
  return vendor_failure({tool::nvlink, *nvlink.version}, subject_of(job), ran->status, ran->log, std::move(notes),
                        error_kind::link_failed);
}

}  // namespace detail

JITWELD_END
