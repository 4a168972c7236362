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
  static constexpr bool takes_flags_of_units = true;

  static constexpr verdict serve(const environment& env, const needs& link) {
    const std::string_view codegen = link.codegen == codegen_mode::relocatable ? "codegen" : "";
    const verdict answer =
        detail::without_options(Compiler::serve(env, link), {link.linker_option, link.nvjitlink_option, codegen});
    return answer && link.inputs > 1 ? verdict{reason::several_inputs, answer.who, answer.version} : answer;
  }

  void detect(const toolchain& tools, environment& env) const { detail::detect_with(compiler, tools, env); }
  std::string identity(const linker_config& config) const { return detail::identity_of(compiler, config); }

  result<link_output> link_whole_program(const link_job& job) const { return link(job); }

  std::vector<std::string> describe(const link_job& job) const {
    return detail::describe_whole_module(as_whole_program(job), detail::version_of(compiler, job));
  }

  result<link_output> link(const link_job& job) const {
    return detail::link_whole_module(as_whole_program(job), detail::erase_compiler(compiler, job));
  }

 private:
  // A user's own compiler gets the module as it is.
  static link_job as_whole_program(link_job job) {
    if (job.options.codegen == codegen_mode::relocatable) job.options.codegen = codegen_mode::whole_program;
    job.may_cut = job.may_cut && detail::is_shipped_compiler<Compiler>;
    return job;
  }
};

JITWELD_END
