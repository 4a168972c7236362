// From a route to a program: every symbol is read and checked, and PTX loses what must not be linked.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/codegen.hpp"
#include "jitweld/detail/parsed_units.hpp"
#include "jitweld/detail/ptx/prune.hpp"
#include "jitweld/detail/runtime_libraries.hpp"
#include "jitweld/detail/symbols/undefined.hpp"
#include "jitweld/detail/symbols/weak_definitions.hpp"

JITWELD_BEGIN
namespace detail {

struct program {
  link_job job;
  std::vector<table_ptr> tables;              // of each unit as it was given; null where its symbols cannot be read
  symbol_graph graph;                         // views the tables
  std::vector<std::string> expected_kernels;  // the wanted ones, and those that they launch
  std::unordered_set<std::string_view> hidden_kernels;  // the device runtime's
  external_names external;
  std::optional<error> undefined;  // set if it cannot be linked without more inputs
  std::string codegen_note = {};

  std::vector<std::string> notes(const route& chosen) const {
    std::vector<std::string> all;
    add_if(all, !codegen_note.empty(), codegen_note);
    append(all, chosen.backend->describe(job));
    return all;
  }
};

inline result<void> check_wanted(const std::vector<std::string>& wanted, const std::vector<std::string>& present) {
  for (const std::string& name : wanted) {
    if (is_listed(present, name)) continue;
    std::vector<std::string> shown;
    for (const bool alike : {true, false}) {
      for (const std::string& one : present) {
        if (contains(one, name) == alike && shown.size() < 8) shown.push_back(quoted_symbol(one));
      }
    }
    return fail(error_kind::unknown_kernel, {"no input has a kernel named '", name, "'. Give the exact, mangled name",
                                             shown.empty() ? "" : "; there are: ", join(shown), "."});
  }
  return {};
}

inline result<program> read_program(const link_context& context, const route& chosen) {
  program read{{context.config, chosen.options, chosen.target(), chosen.uses_lto(), {}},
               std::vector<table_ptr>(chosen.units.size()),
               {},
               {},
               {},
               {},
               {}};
  read.job.units.resize(chosen.units.size());
  const auto read_one = [&](std::size_t i) -> result<void> {
    const selected_unit& one = chosen.units[i];
    const result<table_ptr> table = read_symbols(one.unit->name, one.code, context.config.record);
    if (!table) return table.error();
    read.tables[i] = *table;
    link_unit& unit = read.job.units[i] = unit_of(one.unit->name, one.code);
    if (unit.parsed) set_ptx(unit, unit.parsed);
    if (unit.parsed && chosen.lower_to && one.code.ptx_version > *chosen.lower_to)
      set_ptx(unit, share(with_version(*unit.parsed, *chosen.lower_to)));
    return {};
  };
  // Starting threads would cost more than reading a small link.
  linker_config threads = context.config;
  if (chosen.link.ptx_bytes <= 256 << 10) threads.executor = {1};
  if (auto all = parallel_for(threads, chosen.units.size(), read_one); !all) return all.error();
  for (std::size_t i = 0; i < chosen.units.size(); ++i) {
    const input_unit& unit = *chosen.units[i].unit;
    read.graph.add(
        {unit.name, read.tables[i].get(), unit.is_device_runtime, read.job.units[i].parsed && !unit.is_from_source});
  }
  return read;
}

inline void prune_unwanted_kernels(program& linked) {
  bool has_spare_kernel = false;
  for (std::size_t i = 0; i < linked.job.units.size(); ++i) {
    link_unit& unit = linked.job.units[i];
    has_spare_kernel = has_spare_kernel || !unit.parsed || !unit.parsed->indivisible.empty();
    std::optional<ptx_module> pruned = unit.parsed ? prune_ptx(*unit.parsed, linked.graph.live(i)) : std::nullopt;
    if (pruned) set_ptx(unit, share(std::move(*pruned)));
  }
  // The vendor's matching is by substring, so it is used only for what could not be pruned here.
  if (!has_spare_kernel) linked.job.options.kernels.clear();
}

inline void discard_weak_copies(program& linked) {
  std::vector<weak_input> inputs;
  for (std::size_t i = 0; i < linked.tables.size(); ++i) {
    const ptx_module* ptx = linked.tables[i] ? linked.job.units[i].parsed.get() : nullptr;
    inputs.push_back({ptx != nullptr ? &ptx->table : linked.tables[i].get(), ptx});
  }
  const discarded_copies discarded = weak_resolver::resolve(inputs, linked.job.options.max_registers);
  for (std::size_t i = 0; i < discarded.size(); ++i) {
    if (!discarded[i].empty()) set_ptx(linked.job.units[i], share(without_definitions(*inputs[i].ptx, discarded[i])));
  }
}

inline result<program> resolve_symbols(const link_context& context, const route& chosen) {
  result<program> linked = read_program(context, chosen);
  if (!linked) return linked;
  symbol_graph& graph = linked->graph;
  const std::vector<std::string>& wanted = chosen.options.kernels;
  if (auto agreed = graph.check_conflicts(); !agreed) return agreed.error();
  graph.mark_live(wanted);

  std::vector<std::string> kernels;
  graph.for_each([&](symbol_graph::place at, const symbol& one) {
    if (one.kind != symbol_kind::kernel || !one.defined) return;
    if (graph.is_hidden(at)) linked->hidden_kernels.insert(one.name);
    add_if(kernels, !graph.is_hidden(at), one.name);
    add_if(linked->expected_kernels, !graph.is_hidden(at) && graph.live(at.input)[at.index], one.name);
  });
  // Code that cannot be read may define any name.
  if (graph.is_complete()) {
    if (auto known = check_wanted(wanted, kernels); !known) return known.error();
    linked->external.left_to_driver = graph.left_to_driver();
    if (!graph.undefined().empty()) {
      linked->external.undefined = graph.names_at(graph.maybe_undefined());
      linked->undefined = undefined_error(graph, graph.undefined()[0]);
    }
  }
  if (!linked->undefined && !wanted.empty()) prune_unwanted_kernels(*linked);
  if (!linked->undefined) discard_weak_copies(*linked);
  linked->codegen_note = settle_codegen(chosen, linked->job);
  end_stage(context.config.record, link_step::resolve_symbols);
  return linked;
}

}  // namespace detail

JITWELD_END
