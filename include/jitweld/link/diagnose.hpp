// Finding the cause of a failed link from its symbols. Up to 12.8, nvJitLink writes it to stderr, and not to its log.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/inspect/symbol_graph.hpp"
#include "jitweld/inspect/undefined_symbol.hpp"
#include "jitweld/link/vendor_log.hpp"

JITWELD_BEGIN
namespace detail {

// Stands for the names that a failed link needed, when its log does not tell them.
inline constexpr const char* any_name = "*";

struct diagnosis {
  error failure;
  std::vector<std::string> missing;  // the undefined names, which a runtime library may supply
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

inline diagnosis diagnose(const error& failure, const symbol_graph& graph, unsigned max_registers) {
  std::vector<std::string> missing;
  if (failure.kind() == error_kind::undefined_symbol) {
    for (const diagnostic& note : failure.diagnostics()) {
      if (note.level == severity::error) add_to(missing, first_quoted(note.message));
    }
    if (missing.empty()) return {failure, {}};
    const std::string_view cause = before(failure.message(), add_the_definition);
    return {reworded(failure, failure.kind(), {cause, remedy_for_undefined(graph, missing.front())}), missing};
  }
  const bool is_told = failure.kind() != error_kind::link_failed || first_error(failure.diagnostics()) != nullptr;
  if (is_told || failure.log().empty()) return {failure, {}};

  const vector<symbol_graph::place> suspects = graph.maybe_undefined();
  missing = graph.names_at(suspects);
  if (!graph.is_complete()) add_to(missing, any_name);
  if (!suspects.empty() && graph.is_complete()) {
    return {reworded(failure, error_kind::undefined_symbol, {undefined_error(graph, suspects[0]).message()}), missing};
  }
  const std::string excess = register_excess(graph, max_registers);
  return {excess.empty() ? failure : reworded(failure, error_kind::register_limit, {excess}), missing};
}

}  // namespace detail

JITWELD_END
