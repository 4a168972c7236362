// Compiles PTX in this process, with nvPTXCompiler. Opt-in: depend on //:ptxcompiler or jitweld::ptxcompiler.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "jitweld/detail/cuda/bindings/ptxcompiler_api.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct ptxcompiler {
  static constexpr std::string_view name = "ptxcompiler";
  static constexpr abilities<ptxcompiler> can = {ability::whole_programs};

  static constexpr verdict serve(const environment& env, const needs& link) {
    return judge(tool::ptxcompiler, env.ptxcompiler, {code_kind::ptx}, env, link);
  }

  void detect(const toolchain& /*tools*/, environment& env) const {
    env.ptxcompiler = detail::ptxcompiler_api::version();
  }

  // It tells no patch level, so its build is known as that of the binary which holds it.
  std::string identity(const linker_config& config) const {
    const detail::os::binary_facts binary = detail::ptxcompiler_api::binary();
    return detail::build_of(config, binary.path, binary.build_id);
  }

  result<link_output> compile(const compile_job& job) const {
    detail::ptxcompiler_api::outcome done = detail::ptxcompiler_api::compile(job.ptx, job.flags);
    if (done.status == 0)
      return link_output{std::move(done.code), std::move(done.info_log), std::move(done.error_log), {}};
    return detail::vendor_failure({tool::ptxcompiler, detail::ptxcompiler_api::version()}, job.name, done.status,
                                  done.error_log, detail::parse_log(tool::ptxcompiler, done.error_log, job.name),
                                  error_kind::compile_failed);
  }
};
static_assert(is_compiler<ptxcompiler>);

JITWELD_END
