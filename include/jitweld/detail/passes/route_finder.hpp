// Asking one backend about a set of units: which entry of each container suits it, and whether it serves those.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/passes/codegen.hpp"

JITWELD_BEGIN
namespace detail {

inline void add_demands(const selected_unit& selected, needs& demands, limiting_inputs& limiting) {
  const entry& code = selected.code;
  const std::string& name = selected.unit->name;
  // Of inputs with the same version the first is named, and of those that tell none the last.
  const auto raise = [&name](auto& newest, auto version, std::string& newest_input) {
    if (version < newest || (version == newest && version != decltype(version){})) return;
    newest = version;
    newest_input = name;
  };

  // LTO-IR is never taken out of its fatbin, and counts as LTO-IR.
  demands.kinds = demands.kinds | kind_set{code.kind == code_kind::ltoir ? code_kind::ltoir : selected.kind()};
  if (selected.kind() == code_kind::fatbin) limiting.packed = name;
  if (selected.kind() == code_kind::ptx) demands.ptx_bytes += code.payload.size();
  // A quick link is quick because the cubin of each input is cached.
  if (selected.unit->is_of_quick_link && !selected.unit->is_from_source) demands.compiles_units_apart = true;

  if (code.kind == code_kind::ptx) raise(demands.newest_ptx, code.ptx_version, limiting.ptx);
  if (code.kind == code_kind::cubin) raise(demands.newest_cubin, code.producer, limiting.cubin);
  if (code.kind != code_kind::ltoir) return;
  raise(demands.newest_ltoir, code.producer, limiting.newest_ltoir);
  if (demands.oldest_ltoir == cuda_version{} || code.producer < demands.oldest_ltoir) {
    demands.oldest_ltoir = code.producer;
    limiting.oldest_ltoir = name;
  }
}

// The flags for ptxas that every unit to be compiled has of its own; unset if they differ.
inline std::optional<std::vector<std::string>> common_unit_flags(const link_route& route, const link_options& options) {
  std::set<std::vector<std::string>> distinct;
  for (const selected_unit& selected : route.units) {
    if (selected.code.kind != code_kind::cubin) distinct.insert(own_flags_of(selected.code.ptxas_flags, options));
  }
  if (distinct.size() > 1) return std::nullopt;
  return distinct.empty() ? std::vector<std::string>() : *distinct.begin();
}

using unit_list = std::vector<const input_unit*>;

// It opens each entry once, however many backends are asked.
class route_finder {
 public:
  route_finder(const link_context& context, const link_strategy& strategy) : context_(context), strategy_(strategy) {
    demands_of_options_.target = context.target;
    for (const option_row& row : option_table) {
      if (row.only_with != nullptr && (demands_of_options_.*row.only_with).empty() && row.is_set(context.options))
        demands_of_options_.*row.only_with = row.name;
    }
  }

  // A route with the best entries within these limits, and no backend yet.
  result<link_route> select_entries(const unit_list& units, const entry_limits& limits) {
    link_route route;
    route.demands = demands_of_options_;
    route.demands.inputs = units.size();
    for (const input_unit* unit : units) {
      result<entry> code = select_entry(*unit, context_.target, limits, opener);
      if (!code) return code.error();
      route.units.push_back({unit, std::move(*code)});
      add_demands(route.units.back(), route.demands, route.limiting);
    }
    if (!common_unit_flags(route, context_.options)) route.demands.compiles_units_apart = true;
    return route;
  }

  // The route through this backend, with the entries that suit it best. Its answer may be a refusal.
  result<link_route> through(const backend_ptr& backend, const unit_list& units) {
    const bool may_lower = strategy_.lowering == ptx_lowering::now;
    entry_limits limits{backend->kinds, never, {}};
    if (!strategy_.prefers_ltoir_entries || !backend->kinds.has(code_kind::fatbin)) leave_out_ltoir(limits);
    result<link_route> route = with_answer(backend, select_entries(units, limits));

    // A container may hold an older form of what the tool refuses. PTX that has to be lowered is the last resort.
    for (const bool takes_any_ptx : {false, may_lower}) {
      if (!route || !is_about_age(route->answer.why)) break;
      limits.newest = std::min(limits.newest, route->answer.version);
      limits.newest_ptx = takes_any_ptx ? std::nullopt : ptx_limit_of(*route);
      if (route->answer.why == reason::ltoir_too_old) leave_out_ltoir(limits);
      route = with_answer(backend, select_entries(units, limits));
    }
    if (!route || route->answer.why != reason::ptx_too_new || !may_lower) return route;

    route->lower_to = ptx_limit_of(*route);
    if (route->lower_to) route->demands.newest_ptx = *route->lower_to;
    return with_answer(backend, std::move(route));
  }

  entry_opener opener;

 private:
  static void leave_out_ltoir(entry_limits& limits) { limits.kinds = limits.kinds - kind_set{code_kind::ltoir}; }

  static bool is_about_age(reason why) {
    return why == reason::cubin_too_new || why == reason::ptx_too_new || why == reason::ltoir_too_new ||
           why == reason::ltoir_too_old;
  }

  std::optional<ptx_isa> ptx_limit_of(const link_route& route) const {
    return context_.host.ptx_limit(*route.backend, route.answer, context_.target);
  }

  result<link_route> with_answer(const backend_ptr& backend, result<link_route> route) const {
    if (!route) return route;
    const result<std::optional<codegen_mode>> codegen = codegen_demand(context_, strategy_, *route);
    if (!codegen) return codegen.error();
    route->demands.codegen = *codegen;

    const result<machine::answer> answer = context_.host.ask(*backend, route->demands);
    if (!answer) return answer.error();
    route->backend = backend;
    route->env = answer->env;
    route->answer = answer->decided;
    for (const selected_unit& selected : route->units) {
      if (!selected.code.relocatable) return not_relocatable(selected.unit->name);
    }
    if (route->answer) overrule(*route);
    return route;
  }

  // Turns a willing answer into a refusal, for what serve() cannot know or may have overlooked.
  void overrule(link_route& route) const {
    const erased_backend& backend = *route.backend;
    const auto refuse = [&route](reason why, std::string_view note) {
      route.answer.why = why;
      route.answer.note = note;
    };
    for (const selected_unit& selected : route.units) {
      const code_kind kind = backend.kinds.has(selected.code.kind) ? selected.kind() : selected.code.kind;
      if (!backend.kinds.has(kind)) return refuse(reason::kind_refused, to_string(kind));
    }
    if (route.demands.codegen == codegen_mode::whole_program && !backend.can(ability::whole_programs))
      return refuse(reason::option_refused, "codegen");
    if (backend.can(ability::optional) && strategy_.routes == optional_routes::excluded)
      return refuse(reason::passed_over, "its programs could not be run");

    // The version tables cannot judge PTX for a tool that is newer than they are.
    if (route.answer.version > newest_known_release && route.demands.newest_ptx > newest_isa_of(newest_known_release)) {
      const std::optional<ptx_isa> limit = ptx_limit_of(route);
      route.limiting.ptx_limit = limit;
      if (limit && route.demands.newest_ptx > *limit) refuse(reason::ptx_too_new, {});
    }
  }

  const link_context& context_;
  const link_strategy& strategy_;
  needs demands_of_options_;
};

}  // namespace detail
JITWELD_END
