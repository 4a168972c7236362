// The work of a staged backend on relocatable code: split, compile, link, and check the result against the pieces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/checks/inlined_names.hpp"
#include "jitweld/detail/code/checks/link_check.hpp"
#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/passes/staged/compile_pieces.hpp"
#include "jitweld/detail/passes/staged/split_ptx.hpp"

JITWELD_BEGIN
namespace detail {

using cubin_linker = function_ref<result<link_output>(const link_job&)>;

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

// A batch's warnings have its own line numbers, so they are told by its units alone.
inline result<void> check_batches(const partition& parts, const std::vector<link_output>& outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (parts.pieces[i].is_batch() && !outputs[i].warnings.empty())
      return fail(error_kind::compile_failed, {"a batch of its inputs drew a warning"});
  }
  return {};
}

inline result<link_output> compile_and_link(const link_job& job, const partition& parts, const erased_compiler& erased,
                                            cubin_linker link) {
  const piece_compiler compiler(job, erased);
  const result<std::vector<link_output>> outputs = compile_pieces(job, parts.pieces, compiler);
  if (!outputs) return outputs.error();
  if (auto quiet = check_batches(parts, *outputs); !quiet) return quiet.error();
  if (is_cancelled(job.options.cancel)) return cancelled_error();

  // The linker gets the units in the caller's order.
  link_job cubins{job.config, job.options, job.target, job.lto, {}};
  if (cubins.options.kernels.empty()) cubins.options.kernels = parts.real_kernels;
  link_output output;
  std::size_t next = 0;
  for (std::size_t position = 0; position < job.units.size(); ++position) {
    if (job.units[position].kind != code_kind::ptx) cubins.units.push_back(job.units[position]);
    for (; next < parts.pieces.size() && parts.pieces[next].units[0] == position; ++next) {
      cubins.units.push_back({compiler.name_of(parts.pieces[next]), code_kind::cubin, (*outputs)[next].code, nullptr});
      append_logs(output, (*outputs)[next]);
    }
  }
  const result<link_output> linked = link(cubins);
  if (!linked) return linked.error();
  const result<bytes> code = checked_against_pieces(linked->code, cubins);
  if (!code) return code.error();
  output.code = *code;
  append_logs(output, *linked);
  return output;
}

inline bool has_stub(const bytes& code) {
  const result<linked_cubin> linked = read_linked_cubin({}, code.view());
  return linked && any_of(linked->kernels, [](const kernel_info& kernel) { return is_stub(kernel.name); });
}

// Only the plain way, with each unit compiled as it is, can say that the inputs are faulty.
inline result<backend_output> link_staged(const link_job& given, split_limits limits, const erased_compiler& compiler,
                                          cubin_linker link) {
  const result<link_job> job = with_parsed_units(given);
  if (!job) return job.error();
  const partition parts = ptx_splitter::split(*job, limits);
  end_stage(job->config.record, link_step::split_ptx);

  const bool took_shortcut = any_of(parts.pieces, [](const piece& part) { return part.differs_from_plain_run(); });
  result<link_output> output = compile_and_link(*job, parts, compiler, link);
  if (!output) return took_shortcut ? blame(retry_cause::cutting_failed, output.error()) : output.error();
  // The linker removes nothing where that would lose constants.
  if (!parts.real_kernels.empty() && has_stub(output->code))
    return blame(retry_cause::stubs_kept,
                 fail(error_kind::link_failed, {"the linker kept the kernels that the cut added"}));
  return backend_output{std::move(*output), parts.notes, took_shortcut};
}

inline std::vector<std::string> describe_staged(const link_job& given, split_limits limits) {
  const result<link_job> job = with_parsed_units(given);
  return job ? ptx_splitter::split(*job, limits).notes : std::vector<std::string>();
}

// The job as the member link() of a backend means it, whatever its maker left in the option.
inline link_job as_relocatable(link_job job) {
  job.options.codegen = codegen_mode::relocatable;
  return job;
}

}  // namespace detail

JITWELD_END
