// Compiles PTX in parallel, piece by piece, then links the cubins.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/parsed_units.hpp"
#include "jitweld/detail/stages/compile_pieces.hpp"
#include "jitweld/detail/symbols/inlined_names.hpp"
#include "jitweld/detail/symbols/link_check.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN
namespace detail {

using serve_function = verdict (*)(const environment&, const needs&);

constexpr verdict serve_staged(serve_function compiler, serve_function linker, const environment& env,
                               const needs& link) {
  needs cubins = link;
  cubins.newest_ptx = {};
  cubins.ptxas_option = {};
  if (!link.kinds.has(code_kind::ptx)) return linker(env, cubins);

  needs text;
  text.kinds = {code_kind::ptx};
  text.target = link.target;
  text.newest_ptx = link.newest_ptx;
  cubins.kinds = (link.kinds - text.kinds) | kind_set{code_kind::cubin};
  const verdict compiling = compiler(env, text);
  const verdict linking = linker(env, cubins);
  if (linking.why == reason::tool_missing) return linking;
  if (!compiling) return compiling;
  if (linking.version != cuda_version{} && compiling.version > linking.version) {
    return {reason::compiler_newer_than_linker, linking.who, linking.version, to_string(compiling.who)};
  }
  return linking.why == reason::none ? compiling : linking;
}

// The pieces tell more than the PTX that they came from: their shared memory, and their line tables.
inline result<bytes> checked_against_pieces(const bytes& code, const link_job& cubins) {
  const result<linked_cubin> linked = read_linked_cubin({}, code.view());
  if (!linked) return code;  // the link's own check reports it
  std::vector<symbol_table> tables(cubins.units.size());
  std::vector<named_table> inputs;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const link_unit& unit = cubins.units[i];
    if (unit.kind != code_kind::cubin) continue;
    result<symbol_table> table = read_cubin_symbols(unit.name, unit.content.view());
    if (!table) return table.error();
    tables[i] = std::move(*table);
    inputs.push_back({unit.name, &tables[i]});
  }
  if (auto right = link_check::run(*linked, inputs); !right) return right.error();
  return with_inlined_names_mended(code, linked->file, cubins.units);
}

inline result<link_output> link_staged(const link_job& given, const erased_compiler& compiler,
                                       function_ref<result<link_output>(const link_job&)> link) {
  const result<link_job> job = with_parsed_units(given);
  if (!job) return job.error();
  const partition parts = split_ptx(*job);
  end_stage(job->config.record, link_step::split_ptx);
  result<compiled_pieces> compiled = compile_pieces(*job, parts.pieces, compiler);
  if (!compiled) return compiled.error();
  end_stage(job->config.record, link_step::compile_pieces);
  if (is_cancelled(job->options.cancel)) return cancelled_error();

  const link_job cubins{job->config, job->options, job->target, job->lto, std::move(compiled->units)};
  const result<link_output> output = link(cubins);
  if (!output) return output.error();
  const result<bytes> code = checked_against_pieces(output->code, cubins);
  if (!code) return code.error();
  compiled->logs.code = *code;
  append_logs(compiled->logs, *output);
  return std::move(compiled->logs);
}

inline std::vector<std::string> describe_staged(const link_job& given) {
  const result<link_job> job = with_parsed_units(given);
  return job ? split_ptx(*job).notes : std::vector<std::string>();
}

}  // namespace detail

template <class Compiler, class Linker>
struct staged {
  static_assert(is_compiler<Compiler>,
                "jitweld: the first argument of staged<> must be a compiler, such as ptxas_compiler.");
  static_assert(is_backend<Linker>,
                "jitweld: the second argument of staged<> must be one backend, such as nvjitlink_backend.");

  Compiler compiler;
  Linker linker;

 private:
  static constexpr detail::fixed_name full_name_{"staged<", Compiler::name, ", ", Linker::name, ">"};

 public:
  static constexpr std::string_view name = full_name_.view();
  static constexpr kind_set kinds = Linker::kinds | kind_set{code_kind::ptx};

  static constexpr verdict serve(const environment& env, const needs& link) {
    return detail::serve_staged(Compiler::serve, Linker::serve, env, link);
  }

  void detect(const toolchain& tools, environment& env) const {
    detail::detect_with(compiler, tools, env);
    detail::detect_with(linker, tools, env);
  }

  std::string identity(const linker_config& config) const {
    const std::string first = detail::identity_of(compiler, config);
    const std::string second = detail::identity_of(linker, config);
    return first.empty() || second.empty() ? "" : detail::encoder().text(first).text(second).take();
  }

  std::vector<std::string> describe(const link_job& job) const { return detail::describe_staged(job); }

  result<link_output> link(const link_job& job) const {
    environment env;
    detail::detect_with(compiler, job.config.toolchain, env);
    const std::string build = job.config.cache.enabled() ? detail::identity_of(compiler, job.config) : "";
    const auto compile = [this](const compile_job& work) { return compiler.compile(work); };
    const detail::erased_compiler erased{build.empty() ? "" : detail::cat({Compiler::name, " ", build}),
                                         Compiler::serve(env, {}).version >= detail::first_threaded_ptxas, compile};
    return detail::link_staged(job, erased, [this](const link_job& cubins) { return linker.link(cubins); });
  }
};

JITWELD_END
