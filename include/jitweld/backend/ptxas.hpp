// Compiles PTX with the toolkit's ptxas, in a child process that no shell starts.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/detail/code/formats/cubin.hpp"
#include "jitweld/detail/cuda/calls/run_program.hpp"
#include "jitweld/detail/cuda/logs/refusal.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/cuda/search/programs.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

struct ptxas_compiler {
  static constexpr std::string_view name = "ptxas";
  static constexpr abilities<ptxas_compiler> can = {ability::whole_programs};

  static constexpr verdict serve(const environment& env, const needs& link) {
    return judge(tool::ptxas, env.ptxas, {code_kind::ptx}, env, link);
  }

  void detect(const toolchain& tools, environment& env) const { env.ptxas = detail::find_ptxas(tools).version; }
  std::string identity(const linker_config& config) const {
    return detail::build_of(config, detail::find_ptxas(config.toolchain));
  }

  result<link_output> compile(const compile_job& job) const {
    const linker_config& config = job.link.config;
    const detail::found_tool& ptxas = detail::find_ptxas(config.toolchain);
    const result<detail::program_result> ran = detail::run_program({config,
                                                                    ptxas,
                                                                    job.flags,
                                                                    {{"input.ptx", "application ptx input", job.ptx}},
                                                                    job.link.options.cancel,
                                                                    error_kind::compile_failed});
    if (!ran) return detail::reworded(ran.error(), ran.error().kind(), {job.name, ": ", ran.error().message()});
    // The file that was found may be a script that starts the real program, so the cubin's own word counts too.
    const result<detail::entry> made = detail::read_cubin_header(job.name, ran->output);
    if (made && made->producer > *ptxas.version) return detail::program_replaced(config, ptxas);
    if (!ran->output.empty()) return link_output{ran->output, ran->log, {}, {}};
    return detail::vendor_failure({tool::ptxas, *ptxas.version}, job.name, ran->status, ran->log,
                                  detail::parse_log(tool::ptxas, ran->log, job.name), error_kind::compile_failed);
  }
};
static_assert(is_compiler<ptxas_compiler>);

JITWELD_END
