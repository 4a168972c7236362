// Explaining the failure of a backend from the program's symbols, and finding the names that it lacks.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/cuda/logs/log_reader.hpp"
#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/passes/program.hpp"

JITWELD_BEGIN
namespace detail {

struct diagnosis {
  error failure;
  std::vector<std::string> undefined;  // a runtime library may supply these
};

// The message for a live function that takes more registers than some kernel may have; unset if there is none.
inline std::optional<std::string> register_excess(const symbol_graph& graph, unsigned max_registers) {
  unsigned lowest_limit = max_registers;
  std::string limited_kernel = "a kernel";
  unsigned most_registers = 0;
  symbol_graph::place widest_function;
  graph.for_each([&](symbol_graph::place at, const symbol_table::node& declared) {
    if (!graph.live(at.input)[at.index]) return;
    if (declared.register_cap != 0 && (lowest_limit == 0 || declared.register_cap < lowest_limit)) {
      lowest_limit = declared.register_cap;
      limited_kernel = quoted_symbol(declared.name);
    }
    if (declared.kind == symbol_kind::function && declared.registers > most_registers) {
      most_registers = declared.registers;
      widest_function = at;
    }
  });
  if (lowest_limit == 0 || most_registers <= lowest_limit) return std::nullopt;
  return cat({limited_kernel, " is limited to ", lowest_limit, " registers, but ",
              quoted_symbol(graph.at(widest_function).name), " in ", graph.input_of(widest_function), " takes ",
              most_registers, ". Raise the limit, or compile the function with the same one."});
}

inline diagnosis diagnose_undefined(const error& failure, const symbol_graph& graph) {
  std::vector<std::string> missing;
  for (const diagnostic& message : failure.diagnostics()) {
    if (message.level == severity::error) missing.emplace_back(first_quoted(message.message));
  }
  if (missing.empty()) return {failure, {}};
  const std::string_view cause = before(failure.message(), add_the_definition);
  return {reworded(failure, failure.kind(), {cause, remedy_for_undefined(graph, missing.front())}), missing};
}

// Up to 12.8, nvJitLink writes the cause to standard error and not to its log, so the symbols have to tell it.
inline diagnosis diagnose_silent(const error& failure, const symbol_graph& graph, unsigned max_registers) {
  const std::vector<symbol_graph::place> suspects = graph.maybe_undefined();
  std::vector<std::string> missing = graph.names_at(suspects);
  if (!graph.is_complete()) missing.emplace_back(any_name);
  if (graph.is_complete() && !suspects.empty())
    return {reworded(failure, error_kind::undefined_symbol, {undefined_error(graph, suspects[0]).message()}), missing};
  if (const std::optional<std::string> excess = register_excess(graph, max_registers))
    return {reworded(failure, error_kind::register_limit, {*excess}), missing};
  return {failure, missing};
}

inline diagnosis diagnose(const error& failure, const resolved_program& program) {
  if (failure.kind() == error_kind::undefined_symbol) return diagnose_undefined(failure, program.graph);
  const bool is_silent = failure.kind() == error_kind::link_failed && first_error(failure.diagnostics()) == nullptr &&
                         !failure.log().empty();
  if (is_silent) return diagnose_silent(failure, program.graph, program.job.options.max_registers);
  return {failure, {}};
}

}  // namespace detail
JITWELD_END
