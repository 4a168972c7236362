// From a program to the output of its backend.
#pragma once

#include <string>
#include <vector>

#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/passes/edit_ptx.hpp"
#include "jitweld/detail/passes/optional_passes.hpp"

JITWELD_BEGIN
namespace detail {

// nvJitLink and the driver can report success over an error in the log.
inline result<backend_output> run_backend(const link_route& route, const link_job& job, ptx_cutting cutting) {
  result<backend_output> linked = route.backend->link(job, cutting);
  if (!linked) return linked;
  const std::string& log = linked->output.error_log;
  const std::vector<diagnostic> messages = parse_log(tool::nvjitlink, log, {});
  if (first_error(messages) == nullptr) return linked;
  return vendor_failure({tool::nvjitlink, route.backend->name}, "the link", 0, log, messages, error_kind::link_failed);
}

// The groups are optimised and merged into one module of PTX, which the backend compiles.
inline result<backend_output> link_in_groups(const link_context& context, const link_strategy& strategy,
                                             const link_route& route, const resolved_program& program) {
  const result<merged_groups> merged = context.linker.groups->optimise(route, program);
  if (!merged) return blame(retry_cause::groups_failed, merged.error());
  result<backend_output> linked = run_backend(route, merged->job, strategy.cutting);
  if (!linked) return blame(retry_cause::groups_failed, linked.error());
  append(linked->output.warnings, merged->warnings);
  linked->output.may_cache = linked->output.may_cache && merged->may_cache;
  linked->notes.clear();  // they are about a module that the caller never sees
  return linked;
}

inline result<backend_output> final_link(const link_context& context, const link_strategy& strategy,
                                         const link_route& route, const resolved_program& program) {
  const link_options& options = program.job.options;
  if (!route.is_pass_through && route.compiles()) context.config.events({event_kind::compile_started, options.name});

  result<backend_output> linked = program.groups         ? link_in_groups(context, strategy, route, program)
                                  : program.early_output ? *program.early_output
                                                         : run_backend(route, program.job, strategy.cutting);
  if (linked && options.output == output_kind::ptx && !options.kernels.empty())
    linked->output.code = with_only_kernels(options.kernels, linked->output.code);
  end_stage(context.config.record, link_step::final_link);
  return linked;
}

}  // namespace detail
JITWELD_END
