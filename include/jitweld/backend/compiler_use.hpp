// What the backends that have a compiler policy share.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "jitweld/detail/passes/staged/whole_program_link.hpp"
#include "jitweld/policy/backend_model.hpp"

JITWELD_BEGIN
namespace detail {

template <class Compiler>
cuda_version version_of(const Compiler& compiler, const link_job& job) {
  environment env;
  detect_with(compiler, job.config.toolchain, env);
  return Compiler::serve(env, {}).version;
}

// Valid while `compiler` lives.
template <class Compiler>
erased_compiler erase_compiler(const Compiler& compiler, const link_job& job) {
  const std::string build = job.config.cache.enabled() ? identity_of(compiler, job.config) : "";
  return {build.empty() ? "" : cat({Compiler::name, " ", build}), version_of(compiler, job),
          [&compiler](const compile_job& work) { return compiler.compile(work); }};
}

// For a call of a public member, which comes from a user's backend and not from the engine. The caller knows nothing of
// cutting, so this goes down the steps of ptx_cutting that the engine's strategy would.
inline result<link_output> link_with_any_cutting(const link_job& job,
                                                 function_ref<result<backend_output>(ptx_cutting)> try_link) {
  std::optional<error> first_failure;
  for (ptx_cutting cutting = ptx_cutting::pieces;;) {
    result<backend_output> linked = try_link(cutting);
    if (linked && first_failure) remark(job.config.record, remark_kind::note, {plain_way_note(*first_failure)});
    if (linked) return std::move(linked->output);

    const std::optional<retry_cause> cause = retry_cause_of(linked.error());
    const std::optional<ptx_cutting> plainer = plainer_cutting(cutting, cause);
    if (!plainer) return linked.error();
    if (!first_failure && cause == retry_cause::cutting_failed) first_failure = linked.error();
    cutting = *plainer;
  }
}

}  // namespace detail
JITWELD_END
