// From a route to a program: every symbol is read and checked, and the job for the backend is made.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/passes/edit_ptx.hpp"
#include "jitweld/detail/passes/exports.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

// The error offers up to eight of the kernels that are present, those with a similar name first.
inline result<void> check_wanted_kernels(const std::vector<std::string>& wanted,
                                         const std::vector<std::string>& present) {
  for (const std::string& name : wanted) {
    if (is_listed(present, name)) continue;
    std::vector<std::string> shown;
    for (const bool is_similar : {true, false}) {
      for (const std::string& kernel : present) {
        if (contains(kernel, name) == is_similar && shown.size() < 8) shown.push_back(quoted_symbol(kernel));
      }
    }
    return fail(
        error_kind::unknown_kernel,
        {"no input has a kernel named '", name, "'. Give the exact, mangled name",
         shown.empty() ? "" : "; there are: ", join(shown), ".",
         contains(name, "<")
             ? " A template that nothing instantiates must also be among the name_expressions (--name-expression)."
             : ""});
  }
  return {};
}

// Fills in the program's unit and tables at this position. Thread-safe for different positions.
inline result<void> read_unit(const link_context& context, const link_route& route, std::size_t position,
                              resolved_program& program) {
  const entry& code = route.units[position].code;
  const std::string& name = route.units[position].unit->name;
  const result<table_ptr> table = read_symbols(name, code, context.config.record);
  if (!table) return table.error();
  const result<table_ptr> ltoir_table = read_ltoir_symbols(context, name, code);
  if (!ltoir_table) return ltoir_table.error();
  program.tables[position] = *table;
  program.ltoir_tables[position] = *ltoir_table;

  link_unit& unit = program.job.units[position];
  unit = unit_of(name, code);
  if (!unit.parsed) return {};
  const bool is_too_new = route.lower_to && code.ptx_version > *route.lower_to;
  set_ptx(unit, is_too_new ? share(with_version(*unit.parsed, *route.lower_to)) : unit.parsed);
  return {};
}

// Starting threads would cost more than reading a small link.
inline bool is_worth_threads(const link_route& route) {
  constexpr std::size_t most_ptx_bytes_for_one = 256 << 10;
  const auto is_unlisted_ltoir = [](const selected_unit& selected) {
    return selected.code.kind == code_kind::ltoir && !selected.code.memory->listing.get();
  };
  return route.demands.ptx_bytes > most_ptx_bytes_for_one ||
         std::count_if(route.units.begin(), route.units.end(), is_unlisted_ltoir) > 1;
}

inline result<resolved_program> read_program(const link_context& context, const link_route& route) {
  const std::size_t count = route.units.size();
  resolved_program program(
      {context.config, route.options, route.target(), route.uses_lto(), std::vector<link_unit>(count)});
  program.tables.resize(count);
  program.ltoir_tables.resize(count);

  linker_config threads = context.config;
  if (!is_worth_threads(route)) threads.executor = {1};
  const auto read_at = [&](std::size_t position) { return read_unit(context, route, position, program); };
  if (auto read = parallel_for(threads, count, read_at); !read) return read.error();

  for (std::size_t i = 0; i < count; ++i) {
    const input_unit& unit = *route.units[i].unit;
    const bool is_ltoir = program.ltoir_tables[i] != nullptr;
    const bool is_given_as_ptx = program.job.units[i].parsed && !unit.is_from_source && !unit.is_of_quick_link;
    const symbol_table* table = is_ltoir ? program.ltoir_tables[i].get() : program.tables[i].get();
    program.graph.add({unit.name, table, unit.is_device_runtime, is_given_as_ptx, is_ltoir});
  }
  return program;
}

// Notes which kernels the output must have. Returns all that the caller could ask for.
inline std::vector<std::string> list_kernels(const std::vector<std::string>& wanted, resolved_program& program) {
  const symbol_graph& graph = program.graph;
  std::vector<std::string> kernels;
  graph.for_each([&](symbol_graph::place at, const symbol& declared) {
    if (declared.kind != symbol_kind::kernel || !declared.defined) return;
    if (graph.is_hidden(at)) {
      program.hidden_kernels.insert(declared.name);
      return;
    }
    kernels.push_back(declared.name);
    // LTO may remove a launch, and with it a kernel that only device code wants.
    const bool may_be_removed = program.ltoir_tables[at.input] && !wanted.empty() && !is_listed(wanted, declared.name);
    add_if(program.expected_kernels, graph.live(at.input)[at.index] && !may_be_removed, declared.name);
  });
  return kernels;
}

inline error first_undefined(const symbol_graph& graph, const link_route& route) {
  const symbol_graph::place where = graph.undefined().front();
  error undefined = undefined_error(graph, where);
  const bool is_single_source = route.units.size() == 1 && route.units[0].unit->is_from_source;
  const bool is_sized_variable = !is_code_symbol(graph.at(where).kind) && graph.at(where).size != 0;
  if (!is_single_source || !is_sized_variable) return undefined;
  return reworded(undefined, undefined.kind(),
                  {undefined.message(),
                   " Or, to take the declaration for a definition as plain NVRTC does, set the option codegen to "
                   "whole-program."});
}

// Under LTO a missing name may be in dead code. So it calls for a runtime library, but only the linker can refuse it.
inline void find_external_names(const link_route& route, resolved_program& program) {
  const symbol_graph& graph = program.graph;
  program.external.left_to_driver = graph.left_to_driver();
  if (graph.undefined().empty()) return;
  program.external.undefined = graph.names_at(graph.has_ltoir() ? graph.undefined() : graph.maybe_undefined());
  if (!graph.has_ltoir()) program.undefined_symbol = first_undefined(graph, route);
}

// A program with an undefined symbol is no error here, since a runtime library may define it.
inline result<resolved_program> resolve_symbols(const link_context& context, const link_strategy& strategy,
                                                const link_route& route) {
  result<resolved_program> program = read_program(context, route);
  if (!program) return program;
  if (auto agreed = program->graph.check_conflicts(); !agreed) return agreed.error();

  const std::vector<std::string>& wanted = route.options.kernels;
  program->graph.mark_live(wanted);
  const std::vector<std::string> kernels = list_kernels(wanted, *program);
  // Code that cannot be read may define any name.
  if (program->graph.is_complete()) {
    if (auto present = check_wanted_kernels(wanted, kernels); !present) return present.error();
    // PTX output may keep undefined names.
    if (route.options.output == output_kind::cubin) find_external_names(route, *program);
  }

  if (!program->undefined_symbol) {
    if (!wanted.empty()) prune_unwanted_kernels(*program);
    discard_weak_copies(*program);
    if (route.uses_lto()) {
      context.linker.ltoir->plan_lto(context, strategy, route, *program);
    } else if (auto fits = confirm_codegen(strategy, route, *program); !fits) {
      return fits.error();
    }
    drop_unused_imports(*program);
  }
  end_stage(context.config.record, link_step::resolve_symbols);
  return program;
}

}  // namespace detail
JITWELD_END
