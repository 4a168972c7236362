// Compiling one self-contained module to exactly the cubin of ptxas: in pieces that are merged, or else in one run.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/program_piece_writer.hpp"
#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/code/merge/merge.hpp"
#include "jitweld/detail/passes/staged/compile_pieces.hpp"
#include "jitweld/detail/releases/compared.hpp"

JITWELD_BEGIN
namespace detail {

struct program_partition {
  std::vector<piece> pieces;         // one, for the whole module, if it is not cut
  std::vector<std::string> kernels;  // in the order in which ptxas compiles them
  std::vector<std::string> notes;
};

// The job has one unit, which is parsed.
inline piece in_one_run(const link_job& job, cuda_version compiler, ptx_cutting cutting) {
  const link_unit& unit = job.units[0];
  const auto is_kernel = [](const symbol& declared) {
    return declared.kind == symbol_kind::kernel && declared.defined;
  };
  const std::vector<symbol_table::node>& symbols = unit.parsed->table.symbols;
  const bool gains =
      unit.content.size() >= threaded_ptx_bytes && std::count_if(symbols.begin(), symbols.end(), is_kernel) > 1;
  const bool is_exact =
      unit.parsed->indivisible.empty() && !why_not_compared(compiler, job.target, ptxas_flags_for(job, unit));
  return whole_unit(job, 0, cutting != ptx_cutting::none && gains && is_exact);
}

inline std::optional<std::string> why_not_cut(const link_job& job, cuda_version compiler, ptx_cutting cutting) {
  const link_unit& unit = job.units[0];
  if (!makes_pieces(cutting)) return std::string(cutting_is_off);
  if (job.options.codegen == codegen_mode::whole_program) return "the option codegen asks for one compile";
  if (std::optional<std::string> why = why_program_stays_whole(*unit.parsed)) return why;
  if (job.options.debug) return "the debugger shows its lines";
  return why_not_compared(compiler, job.target, ptxas_flags_for(job, unit));
}

inline piece_lines lines_for(const link_job& job) {
  const link_unit& unit = job.units[0];
  const std::vector<std::string> flags = ptxas_flags_for(job, unit);
  const bool has_lines = is_listed(flags, "-lineinfo") || is_listed(flags, "--generate-line-info") ||
                         !unit.parsed->files.empty() || !unit.parsed->debug_strings.empty();
  return has_lines ? piece_lines::in_place : piece_lines::compacted;
}

inline program_partition split_program(const link_job& job, cuda_version compiler, ptx_cutting cutting) {
  const link_unit& unit = job.units[0];
  const ptx_module& source = *unit.parsed;
  program_partition whole{{in_one_run(job, compiler, cutting)}, {}, {}};
  if (unit.content.size() < piece_bytes) return whole;
  if (const std::optional<std::string> obstacle = why_not_cut(job, compiler, cutting)) {
    whole.notes.push_back(not_cut_note(unit, *obstacle));
    return whole;
  }
  const std::shared_ptr<const program_cut> cut = share(program_cutter::cut(source, lines_for(job)));
  const auto has_kernels = [](const program_piece& part) { return !part.kernels.empty(); };
  if (std::count_if(cut->pieces.begin(), cut->pieces.end(), has_kernels) < 2) return whole;

  program_partition parts{{}, kernel_names(source, cut->kernels), {cut_note(unit, cut->pieces.size())}};
  const auto writer = std::make_shared<const program_piece_writer>(source, *cut);
  for (const program_piece& part : cut->pieces) {
    const auto write = [writer, cut, &part] { return writer->write(part); };
    parts.pieces.push_back({{0}, part.cost, false, write, kernel_names(source, part.kernels)});
  }
  return parts;
}

// ptxas reports on each kernel in a block of lines that begins by naming it.
inline std::string without_reports_on_stubs(std::string_view log) {
  std::string kept;
  bool is_about_stub = false;
  for (const std::string_view line : split(log, '\n')) {
    if (const std::string_view kernel = after(line, "Compiling entry function '"); !kernel.empty())
      is_about_stub = is_stub(kernel);
    if (!is_about_stub) kept.append(line) += '\n';
  }
  return kept;
}

inline result<link_output> compile_and_merge(const link_job& job, const program_partition& parts,
                                             const piece_compiler& compiler) {
  const result<std::vector<link_output>> outputs = compile_pieces(job, parts.pieces, compiler);
  if (!outputs) return outputs.error();
  link_output merged;
  std::vector<bytes> cubins;
  std::set<std::pair<unsigned, std::string>> warned;  // every piece repeats the warnings about variables
  for (const link_output& output : *outputs) {
    cubins.push_back(output.code);
    merged.info_log += without_reports_on_stubs(output.info_log);
    merged.error_log += output.error_log;
    merged.may_cache = merged.may_cache && output.may_cache;
    for (const diagnostic& note : output.warnings) {
      if (!contains(note.message, stub_prefix) && warned.emplace(note.line, note.message).second)
        merged.warnings.push_back(note);
    }
  }
  const result<bytes> code = cubin_merger::merge(cubins, parts.kernels);
  if (!code) return code.error();
  merged.code = *code;
  return merged;
}

inline result<link_output> compile_uncut(const link_job& job, const piece& module, const piece_compiler& compiler) {
  result<std::vector<link_output>> outputs = compile_pieces(job, {module}, compiler);
  if (!outputs) return outputs.error();
  return std::move(outputs->front());
}

// The job has one unit, of PTX. Only one plain run of the compiler can say that the module is faulty.
inline result<backend_output> link_whole_module(const link_job& given, const erased_compiler& erased,
                                                ptx_cutting cutting) {
  const result<link_job> job = with_parsed_units(given);
  if (!job) return job.error();
  const program_partition parts = timed(job->config.record, link_step::cut, job->units[0].name,
                                        [&] { return split_program(*job, erased.version, cutting); });
  end_stage(job->config.record, link_step::split_ptx);

  const piece_compiler compiler(*job, erased);
  const bool took_shortcut = parts.pieces[0].differs_from_plain_run();
  result<link_output> output = parts.pieces.size() > 1 ? compile_and_merge(*job, parts, compiler)
                                                       : compile_uncut(*job, parts.pieces[0], compiler);
  if (!output) return took_shortcut ? blame(retry_cause::cutting_failed, output.error()) : output.error();
  return backend_output{std::move(*output), parts.notes, took_shortcut};
}

inline std::vector<std::string> describe_whole_module(const link_job& given, cuda_version compiler,
                                                      ptx_cutting cutting) {
  const result<link_job> job = with_parsed_units(given);
  return job ? split_program(*job, compiler, cutting).notes : std::vector<std::string>();
}

}  // namespace detail

JITWELD_END
