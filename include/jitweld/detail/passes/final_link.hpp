// From a program to the output of its backend, or to the names that it lacks.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "jitweld/detail/code/symbols/graph.hpp"
#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/passes/lto/run_lto.hpp"

JITWELD_BEGIN
namespace detail {

// A link that failed.
struct link_failure {
  error cause;
  std::vector<std::string> undefined;  // the names that it lacks, which a runtime library may supply
};

// Empty unless a live function takes more registers than some kernel may have.
inline std::string register_excess(const symbol_graph& graph, unsigned limit) {
  std::string caller = "a kernel";
  symbol_graph::place widest;
  unsigned most = 0;
  graph.for_each([&](symbol_graph::place at, const symbol_table::node& one) {
    if (!graph.live(at.input)[at.index]) return;
    if (one.register_cap != 0 && (limit == 0 || one.register_cap < limit)) {
      limit = one.register_cap;
      caller = quoted_symbol(one.name);
    }
    if (one.kind == symbol_kind::function && one.registers > most) {
      most = one.registers;
      widest = at;
    }
  });
  if (limit == 0 || most <= limit) return {};
  return cat({caller, " is limited to ", limit, " registers, but ", quoted_symbol(graph.at(widest).name), " in ",
              graph.input_of(widest), " takes ", most,
              ". Raise the limit, or compile the function with the same one."});
}

// Up to 12.8, nvJitLink writes the cause to standard error and not to its log, so the symbols have to tell it.
inline link_failure diagnose(const error& failure, const symbol_graph& graph, unsigned max_registers) {
  std::vector<std::string> missing;
  if (failure.kind() == error_kind::undefined_symbol) {
    for (const diagnostic& note : failure.diagnostics()) {
      if (note.level == severity::error) missing.emplace_back(first_quoted(note.message));
    }
    if (missing.empty()) return {failure, {}};
    const std::string_view cause = before(failure.message(), add_the_definition);
    return {reworded(failure, failure.kind(), {cause, remedy_for_undefined(graph, missing.front())}), missing};
  }
  const bool is_told = failure.kind() != error_kind::link_failed || first_error(failure.diagnostics()) != nullptr;
  if (is_told || failure.log().empty()) return {failure, {}};

  const std::vector<symbol_graph::place> suspects = graph.maybe_undefined();
  missing = graph.names_at(suspects);
  if (!graph.is_complete()) missing.emplace_back(any_name);
  if (!suspects.empty() && graph.is_complete()) {
    return {reworded(failure, error_kind::undefined_symbol, {undefined_error(graph, suspects[0]).message()}), missing};
  }
  const std::string excess = register_excess(graph, max_registers);
  return {excess.empty() ? failure : reworded(failure, error_kind::register_limit, {excess}), missing};
}

// The groups only save time, so one link has the last word. That changes the program's note.
inline result<link_output> link_in_groups(const lto_tool& tool, const route& chosen, program& linked) {
  const result<merged_program> merged = run_lto(tool, chosen, linked);
  result<link_output> output = merged ? chosen.backend->link(merged->job) : merged.error();
  if (output) append(output->warnings, merged->warnings);
  const link_record& record = *linked.job.config.record;
  if (output || record.child_fault.get() || !may_retry(record, output.error())) return output;
  linked.codegen_note = one_link_note(output.error().message());
  return chosen.backend->link(linked.job);
}

// nvJitLink matches kernel names as substrings.
inline bytes with_only(const std::vector<std::string>& kernels, const bytes& text) {
  const result<module_ptr> parsed = parse_ptx({}, text, nullptr);
  if (!parsed) return text;
  std::vector<bool> keep;
  for (const symbol& one : (*parsed)->table.symbols) keep.push_back(is_listed(kernels, one.name));
  const std::optional<ptx_module> pruned = prune_ptx(**parsed, keep);
  return pruned ? pruned->text : text;
}

inline std::variant<link_output, link_failure> final_link(const link_context& context, const route& chosen,
                                                          program& linked) {
  const link_job& job = linked.job;
  if (!chosen.is_pass_through && chosen.compiles()) job.config.events({event_kind::compile_started, job.options.name});
  result<link_output> output =
      linked.lto.groups.empty() ? chosen.backend->link(job) : link_in_groups(*context.linker.lto, chosen, linked);
  if (output && job.options.output == output_kind::ptx && !job.options.kernels.empty())
    output->code = with_only(job.options.kernels, output->code);
  end_stage(job.config.record, link_step::final_link);
  // nvJitLink and the driver can report success over an error in the log.
  const std::vector<diagnostic> notes =
      output ? parse_log(tool::nvjitlink, output->error_log, {}) : std::vector<diagnostic>();
  if (first_error(notes) != nullptr)
    output = vendor_failure({tool::nvjitlink, chosen.backend->name}, "the link", 0, output->error_log, notes,
                            error_kind::link_failed);
  if (!output) return diagnose(output.error(), linked.graph, job.options.max_registers);
  return std::move(*output);
}

}  // namespace detail

JITWELD_END
