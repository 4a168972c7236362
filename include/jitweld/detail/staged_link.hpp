// The work of a staged backend: split, compile, link, and check the result against the pieces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/parsed_units.hpp"
#include "jitweld/detail/stages/compile_pieces.hpp"
#include "jitweld/detail/symbols/inlined_names.hpp"
#include "jitweld/detail/symbols/link_check.hpp"

JITWELD_BEGIN
namespace detail {

using cubin_linker = function_ref<result<link_output>(const link_job&)>;

// Nothing in a piece records the offsets that it was compiled with, and the linker does not check them.
inline result<void> check_constant_layout(const linked_cubin& linked, const link_unit& source) {
  std::unordered_map<std::string_view, std::uint64_t> offsets;
  for (const bank_constant& one : constants_of(linked)) offsets.emplace(one.symbol->name, one.offset);
  for (const constant_place& assumed : constant_layout(*source.parsed)) {
    if (const auto found = offsets.find(assumed.name); found != offsets.end() && found->second == assumed.offset)
      continue;
    return fail(error_kind::link_failed,
                {"the linker did not put the constant '", assumed.name, "' at offset ", assumed.offset});
  }
  return {};
}

// The pieces tell more than the PTX that they came from: their shared memory, and their line tables.
inline result<bytes> checked_against_pieces(const bytes& code, const link_job& given, const link_job& cubins) {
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
  if (auto right = is_whole_program(given) ? check_constant_layout(*linked, given.units[0]) : result<void>(); !right)
    return right.error();
  return with_inlined_names_mended(code, linked->file, cubins.units);
}

inline result<link_output> link_pieces(const link_job& job, const partition& parts, compiled_pieces compiled,
                                       cubin_linker link) {
  if (is_cancelled(job.options.cancel)) return cancelled_error();
  if (is_whole_program(job) && !compiled.has_parts) {
    compiled.logs.code = compiled.units[0].content;
    return std::move(compiled.logs);
  }
  link_job cubins{job.config, job.options, job.target, job.lto, std::move(compiled.units)};
  if (cubins.options.kernels.empty()) cubins.options.kernels = parts.real_kernels;
  const result<link_output> output = link(cubins);
  if (!output) return output.error();
  const result<bytes> code = checked_against_pieces(output->code, job, cubins);
  if (!code) return code.error();
  compiled.logs.code = *code;
  append_logs(compiled.logs, *output);
  return std::move(compiled.logs);
}

inline bool has_stub(const bytes& code) {
  const result<linked_cubin> linked = read_linked_cubin({}, code.view());
  return linked && any_of(linked->kernels, [](const kernel_info& one) { return starts_with(one.name, stub_prefix); });
}

inline result<link_output> link_staged(const link_job& given, split_abilities tools, const erased_compiler& compiler,
                                       cubin_linker link) {
  const result<link_job> job = with_parsed_units(given);
  if (!job) return job.error();
  const partition parts = ptx_splitter::split(*job, tools);
  end_stage(job->config.record, link_step::split_ptx);
  result<compiled_pieces> compiled = compile_pieces(*job, parts.pieces, compiler);
  if (!compiled) return compiled.error();
  end_stage(job->config.record, link_step::compile_pieces);
  result<link_output> output = link_pieces(*job, parts, std::move(*compiled), link);
  // The linker removes nothing where that would lose constants.
  if (output && !parts.real_kernels.empty() && has_stub(output->code)) {
    tools.drops_kernels = false;
    return link_staged(*job, tools, compiler, link);
  }
  if (output || !is_whole_program(*job) || output.error().kind() == error_kind::cancelled) return output;

  // A whole program needs no link, so only the compiler can say that it is faulty.
  const link_unit& unit = job->units[0];
  result<link_output> whole = piece_compiler(*job, compiler).compile({{0}});
  if (whole)
    whole->warnings.push_back(
        warning(unit.name, {"it was compiled whole, as its pieces did not link: ", output.error().message()}));
  return whole;
}

inline std::vector<std::string> describe_staged(const link_job& given, split_abilities tools) {
  const result<link_job> job = with_parsed_units(given);
  return job ? ptx_splitter::split(*job, tools).notes : std::vector<std::string>();
}

// The job as the member link() of a backend means it, whatever its maker left in the option.
inline link_job as_relocatable(link_job job) {
  job.options.codegen = codegen_mode::relocatable;
  return job;
}

}  // namespace detail

JITWELD_END
