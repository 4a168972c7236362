// Links cubins with the toolkit's nvlink, in a child process. CUDA 11 has no other linker outside the driver.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/calls/run_program.hpp"
#include "jitweld/detail/cuda/links/removing_link.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/cuda/search/programs.hpp"
#include "jitweld/policy/contracts.hpp"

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

struct nvlink_backend {
  static constexpr std::string_view name = "nvlink";
  static constexpr kind_set kinds = {code_kind::cubin};

  static constexpr verdict serve(const environment& env, const needs& link) {
    const std::string_view removal = link.linker_option == "remove_unused_variables" ? link.linker_option : "";
    return detail::without_options(judge(tool::nvlink, env.nvlink, kinds, env, link), {link.nvjitlink_option, removal});
  }

  void detect(const toolchain& tools, environment& env) const { env.nvlink = detail::find_nvlink(tools).version; }
  std::string identity(const linker_config& config) const {
    return detail::build_of(config, detail::find_nvlink(config.toolchain));
  }
  result<link_output> link(const link_job& job) const {
    return detail::link_keeping_constants(job, detail::link_with_nvlink);
  }
};
static_assert(is_backend<nvlink_backend>);

JITWELD_END
