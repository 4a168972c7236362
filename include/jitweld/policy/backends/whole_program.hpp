// Compiles one self-contained PTX straight to a finished cubin. It needs no linker, so it serves where there is none.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/detail/parsed_units.hpp"
#include "jitweld/detail/toolkit/flags.hpp"
#include "jitweld/detail/toolkit/log_reader.hpp"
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

  static constexpr verdict serve(const environment& env, const needs& link) {
    const std::string_view codegen = link.codegen == codegen_mode::relocatable ? "codegen" : "";
    const verdict answer =
        detail::without_options(Compiler::serve(env, link), {link.linker_option, link.nvjitlink_option, codegen});
    return answer && link.inputs > 1 ? verdict{reason::several_inputs, answer.who, answer.version} : answer;
  }

  void detect(const toolchain& tools, environment& env) const { detail::detect_with(compiler, tools, env); }
  std::string identity(const linker_config& config) const { return detail::identity_of(compiler, config); }

  result<link_output> link_whole_program(const link_job& job) const { return link(job); }

  result<link_output> link(const link_job& given) const {
    const result<link_job> job = detail::with_parsed_units(given);
    if (!job) return job.error();
    const link_unit& unit = job->units.front();
    result<link_output> output =
        compiler.compile({*job, unit.name, unit.content.view(), detail::ptxas_flags_for(*job)});
    if (output)
      detail::append(output->warnings, detail::parse_log(tool::ptxas, output->info_log + output->error_log, unit.name));
    return output;
  }
};

JITWELD_END
