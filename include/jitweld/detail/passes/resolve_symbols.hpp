// From a route to a program: every symbol is read and checked, and PTX loses what must not be linked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/checks/weak_definitions.hpp"
#include "jitweld/detail/code/inputs/parsed_units.hpp"
#include "jitweld/detail/code/lto/groups.hpp"
#include "jitweld/detail/code/ptx/prune.hpp"
#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/passes/runtime_libraries.hpp"

JITWELD_BEGIN
namespace detail {

struct program {
  link_job job;
  std::vector<table_ptr> tables;              // of each unit as it was given; null for LTO-IR, and if it cannot be read
  std::vector<listing_ptr> listings;          // null but for LTO-IR that could be read
  symbol_graph graph;                         // views the tables and the listings
  std::vector<std::string> expected_kernels;  // the wanted ones, and those that they launch
  std::unordered_set<std::string_view> hidden_kernels;  // the device runtime's
  external_names external;
  std::optional<error> undefined;  // set if it cannot be linked without more inputs
  std::string codegen_note = {};
  lto_partition lto = {};
  std::vector<std::string> unused_imports = {};  // variables that are only declared; a runtime library may define them

  void give_up_shortcuts() {
    job.may_cut = false;
    if (!lto.groups.empty()) codegen_note = one_link_note("the result of its groups failed a check");
    lto = {};
  }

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
               std::vector<listing_ptr>(chosen.units.size()),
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
    const result<listing_ptr> listing = listing_for(context, chosen.options, one.unit->name, one.code);
    if (!listing) return listing.error();
    read.listings[i] = *listing;
    link_unit& unit = read.job.units[i] = unit_of(one.unit->name, one.code);
    if (unit.parsed) set_ptx(unit, unit.parsed);
    if (unit.parsed && chosen.lower_to && one.code.ptx_version > *chosen.lower_to)
      set_ptx(unit, share(with_version(*unit.parsed, *chosen.lower_to)));
    return {};
  };
  // Starting threads would cost more than reading a small link.
  linker_config threads = context.config;
  const auto is_unlisted = [](const selected_unit& one) {
    return one.code.kind == code_kind::ltoir && !one.code.memory->listing.get();
  };
  if (chosen.link.ptx_bytes <= 256 << 10 && std::count_if(chosen.units.begin(), chosen.units.end(), is_unlisted) < 2)
    threads.executor = {1};
  if (auto all = parallel_for(threads, chosen.units.size(), read_one); !all) return all.error();
  for (std::size_t i = 0; i < chosen.units.size(); ++i) {
    const input_unit& unit = *chosen.units[i].unit;
    const listing_ptr& listing = read.listings[i];
    read.graph.add({unit.name, listing ? &listing->table : read.tables[i].get(), unit.is_device_runtime,
                    read.job.units[i].parsed && !unit.is_from_source && !unit.is_lowered, listing != nullptr});
  }
  return read;
}

// Whether the module cannot be pruned, and may have a kernel that is not wanted.
inline bool keeps_spare_kernel(const ptx_module& source, const std::vector<bool>& live) {
  if (!source.unreadable.empty()) return true;
  for (std::size_t i = 0; i < live.size() && !source.indivisible.empty(); ++i) {
    if (source.table.symbols[i].kind == symbol_kind::kernel && !live[i]) return true;
  }
  return false;
}

inline void prune_unwanted_kernels(program& linked) {
  bool has_spare_kernel = false;
  for (std::size_t i = 0; i < linked.job.units.size(); ++i) {
    link_unit& unit = linked.job.units[i];
    has_spare_kernel = has_spare_kernel || !unit.parsed || keeps_spare_kernel(*unit.parsed, linked.graph.live(i));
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

// A linker refuses a variable that no input defines, even if nothing uses it.
inline void drop_unused_imports(program& linked) {
  for (std::uint32_t input = 0; input < linked.job.units.size(); ++input) {
    link_unit& unit = linked.job.units[input];
    if (!unit.parsed || !linked.tables[input]) continue;
    std::vector<bool> is_dropped;
    for (std::uint32_t index = 0; index < linked.tables[input]->symbols.size(); ++index) {
      const symbol_table::node& one = unit.parsed->table.symbols[index];
      const bool is_unused_import =
          !is_code_symbol(one.kind) && !one.used && is_import(one) && !unit.parsed->traits[index].pinned;
      is_dropped.push_back(is_unused_import && linked.graph.candidates_for({input, index}).empty());
      add_if(linked.unused_imports, is_dropped.back(), one.name);
    }
    // ptxas takes such a declaration in a whole program, whose code is to be exactly its own.
    const bool has_any = std::find(is_dropped.begin(), is_dropped.end(), true) != is_dropped.end();
    if (has_any && (linked.job.lto || linked.job.options.codegen == codegen_mode::relocatable))
      set_ptx(unit, share(without_symbols(*unit.parsed, is_dropped)));
  }
  append(linked.external.left_to_driver, linked.unused_imports);
}

// nvJitLink matches kernel names as substrings. Its ptxas can be given the exact ones, if it compiles nothing else.
inline void name_exact_entries(program& linked) {
  link_options& options = linked.job.options;
  bool has_extra = false;
  bool launches = false;
  linked.graph.for_each([&](symbol_graph::place /*at*/, const symbol_table::node& one) {
    if (one.kind != symbol_kind::kernel) return;
    const auto matches = [&one](const std::string& name) { return contains(one.name, name); };
    has_extra |= !is_listed(options.kernels, one.name) && any_of(options.kernels, matches);
    launches |= one.used;
  });
  if (has_extra && !launches && !options.debug && options.output == output_kind::cubin)
    options.ptxas_flags.push_back("--entry=" + join(options.kernels, ","));
}

// Leaves the job ready for one link, which is also the fallback of the groups.
inline void plan_lto(const link_context& context, const route& chosen, program& linked) {
  linked.job.options.codegen = codegen_mode::relocatable;
  const bool is_all_listed = std::count(linked.listings.begin(), linked.listings.end(), nullptr) == 0;
  if (is_all_listed) name_exact_entries(linked);
  if (!chosen.link.codegen) return;
  linked.lto.obstacle = why_route_cannot_group(context, chosen);
  if (linked.lto.obstacle.empty() && !is_all_listed) linked.lto.obstacle = "the symbols of an input cannot be read";
  if (linked.lto.obstacle.empty())
    linked.lto = lto_grouper::group(linked.graph, linked.listings, chosen.options.kernels);
  linked.codegen_note = linked.lto.groups.empty()
                            ? one_link_note(linked.lto.obstacle)
                            : cat({"LTO runs in ", linked.lto.groups.size(), " groups of kernels"});
}

inline error first_undefined(const symbol_graph& graph, const route& chosen) {
  const symbol_graph::place where = graph.undefined().front();
  error undefined = undefined_error(graph, where);
  const bool is_lone_source = chosen.units.size() == 1 && chosen.units[0].unit->is_from_source;
  if (!is_lone_source || is_code_symbol(graph.at(where).kind) || graph.at(where).size == 0) return undefined;
  return reworded(undefined, undefined.kind(),
                  {undefined.message(),
                   " Or, to take the declaration for a definition as plain NVRTC does, set the option codegen to "
                   "whole-program."});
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
    // LTO may optimise a launch away.
    const bool is_sure = !linked->listings[at.input] || wanted.empty() || is_listed(wanted, one.name);
    add_if(linked->expected_kernels, is_sure && !graph.is_hidden(at) && graph.live(at.input)[at.index], one.name);
  });
  // Code that cannot be read may define any name.
  if (graph.is_complete()) {
    if (auto known = check_wanted(wanted, kernels); !known) return known.error();
    linked->external.left_to_driver = graph.left_to_driver();
    // Under LTO a missing name may be in dead code, so it only calls for a runtime library. PTX output may keep it.
    if (chosen.options.output == output_kind::ptx) linked->external = {};
    if (!graph.undefined().empty() && chosen.options.output == output_kind::cubin) {
      linked->external.undefined = graph.names_at(graph.has_ltoir() ? graph.undefined() : graph.maybe_undefined());
      if (!graph.has_ltoir()) linked->undefined = first_undefined(graph, chosen);
    }
  }
  if (!linked->undefined && !wanted.empty()) prune_unwanted_kernels(*linked);
  if (!linked->undefined) discard_weak_copies(*linked);
  if (chosen.uses_lto()) {
    plan_lto(context, chosen, *linked);
  } else {
    linked->codegen_note = settle_codegen(chosen, linked->job);
  }
  if (!linked->undefined) drop_unused_imports(*linked);
  end_stage(context.config.record, link_step::resolve_symbols);
  return linked;
}

}  // namespace detail

JITWELD_END
