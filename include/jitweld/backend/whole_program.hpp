// Compiles one self-contained PTX straight to a finished cubin. It needs no linker, so it serves where there is none.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/backend/compiler_use.hpp"
#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN

template <class Compiler>
struct whole_program {
  static_assert(is_compiler<Compiler>,
                "jitweld: the argument of whole_program<> must be a compiler, such as ptxcompiler.");

  Compiler compiler;

 private:
  static constexpr detail::fixed_name full_name_{"whole_program<", Compiler::name, ">"};

 public:
  static constexpr std::string_view name = full_name_.view();
  static constexpr kind_set kinds = {code_kind::ptx};
  static constexpr abilities<whole_program> can = {ability::flags_of_units};

  static constexpr verdict serve(const environment& env, const needs& link) {
    const std::string_view codegen = link.codegen == codegen_mode::relocatable ? "codegen" : "";
    const verdict answer =
        detail::without_options(Compiler::serve(env, link), {link.linker_option, link.nvjitlink_option, codegen});
    return answer && link.inputs > 1 ? verdict{reason::several_inputs, answer.who, answer.version} : answer;
  }

  void detect(const toolchain& tools, environment& env) const { detail::detect_with(compiler, tools, env); }
  std::string identity(const linker_config& config) const { return detail::identity_of(compiler, config); }

  std::vector<std::string> describe(const link_job& job) const {
    return describe_try(job, detail::ptx_cutting::pieces);
  }

  result<link_output> link(const link_job& job) const {
    return detail::link_with_any_cutting(job, [&](detail::ptx_cutting cutting) { return try_link(job, cutting); });
  }
  result<link_output> link_whole_program(const link_job& job) const { return link(job); }

 private:
  friend detail::cutting_access;

  result<detail::backend_output> try_link(const link_job& job, detail::ptx_cutting cutting) const {
    return detail::link_whole_module(as_whole_program(job), detail::erase_compiler(compiler, job), allowed(cutting));
  }

  std::vector<std::string> describe_try(const link_job& job, detail::ptx_cutting cutting) const {
    return detail::describe_whole_module(as_whole_program(job), detail::version_of(compiler, job), allowed(cutting));
  }

  static link_job as_whole_program(link_job job) {
    if (job.options.codegen == codegen_mode::relocatable) job.options.codegen = codegen_mode::whole_program;
    return job;
  }

  // A compiler that declares nothing gets the module as it is.
  static detail::ptx_cutting allowed(detail::ptx_cutting cutting) {
    return detail::declares<Compiler>(ability::whole_programs) ? cutting : detail::ptx_cutting::none;
  }
};

JITWELD_END
