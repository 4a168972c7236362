// From translation units to a route: the backend, and with it the entry of each container.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/passes/exports.hpp"
#include "jitweld/detail/passes/route_notes.hpp"

JITWELD_BEGIN
namespace detail {

// Returns a lone input that already is what was asked for: a non-relocatable cubin, or PTX.
struct pass_through_backend final : erased_backend {
  explicit pass_through_backend(std::string_view called) : erased_backend(called, {code_kind::cubin}) {}
  verdict serve(const environment& /*env*/, const needs& /*link*/) const override { return {}; }
  result<link_output> link(const link_job& job) const override {
    return link_output{job.units[0].content.owned(), {}, {}, {}};
  }
};

inline void add_needs(const selected_unit& one, needs& link, limiting_inputs& limiting) {
  const auto raise = [&one](auto& newest, auto version, std::string& input) {
    if (version < newest || (version == newest && version != decltype(version){})) return;
    newest = version;
    input = one.unit->name;
  };
  // LTO-IR is never taken out of its fatbin, and counts as LTO-IR.
  link.kinds = link.kinds | kind_set{one.code.kind == code_kind::ltoir ? code_kind::ltoir : one.kind()};
  if (one.kind() == code_kind::fatbin) limiting.packed = one.unit->name;
  if (one.kind() == code_kind::ptx) link.ptx_bytes += one.code.payload.size();
  if (one.unit->is_lowered && !one.unit->is_from_source)
    link.ptx_bytes += piece_bytes;  // only a staged route caches its cubin
  if (one.code.kind == code_kind::ptx) raise(link.newest_ptx, one.code.ptx_version, limiting.ptx);
  if (one.code.kind == code_kind::cubin) raise(link.newest_cubin, one.code.producer, limiting.cubin);
  if (one.code.kind != code_kind::ltoir) return;
  raise(link.newest_ltoir, one.code.producer, limiting.newest_ltoir);
  if (link.oldest_ltoir == cuda_version{} || one.code.producer < link.oldest_ltoir) {
    link.oldest_ltoir = one.code.producer;
    limiting.oldest_ltoir = one.unit->name;
  }
}

// The flags for ptxas that every unit to be compiled has of its own; unset if they differ.
inline std::optional<std::vector<std::string>> common_unit_flags(const route& tried, const link_options& options) {
  std::set<std::vector<std::string>> distinct;
  for (const selected_unit& one : tried.units) {
    if (one.code.kind != code_kind::cubin) distinct.insert(own_flags_of(one.code.ptxas_flags, options));
  }
  if (distinct.size() > 1) return std::nullopt;
  return distinct.empty() ? std::vector<std::string>() : *distinct.begin();
}

// Tries the backends on one set of units. It opens each entry once.
class route_finder {
 public:
  route_finder(const link_context& context, const link_request& request) : context_(context), request_(request) {
    options_needs_.target = request.target;
    for (const option_row& row : option_table) {
      if (row.only_with != nullptr && (options_needs_.*row.only_with).empty() && row.is_set(request.options))
        options_needs_.*row.only_with = row.name;
    }
  }

  // A route with no backend yet.
  result<route> with_entries(const std::vector<const input_unit*>& units, const entry_limits& limits) {
    route made;
    made.link = options_needs_;
    made.link.inputs = units.size();
    for (const input_unit* unit : units) {
      result<entry> code = select_entry(*unit, request_.target, limits, opener_);
      if (!code) return code.error();
      add_needs(made.units.emplace_back(selected_unit{unit, std::move(*code)}), made.link, made.limiting);
    }
    // Only a staged route gives each unit flags of its own, so the link is not too small for one.
    if (!common_unit_flags(made, request_.options)) made.link.ptx_bytes = std::max(made.link.ptx_bytes, piece_bytes);
    return made;
  }

  // The backend's answer, with the entries that suit it best.
  result<route> through(const std::shared_ptr<const erased_backend>& backend,
                        const std::vector<const input_unit*>& units) {
    const bool takes_packed_ltoir = !context_.excluded.ltoir && backend->kinds.has(code_kind::fatbin);
    entry_limits limits{backend->kinds - (takes_packed_ltoir ? kind_set{} : kind_set{code_kind::ltoir}), never, {}};
    result<route> tried = asked(backend, with_entries(units, limits));
    // A container may hold an older form of what the tool refuses.
    for (int turn = 0; tried && turn < 2 && is_about_age(tried->answer.why); ++turn) {
      limits.newest = std::min(limits.newest, tried->answer.version);
      // PTX that can be lowered is the last resort, after the code that the tool takes as it is.
      limits.newest_ptx = turn == 1 && request_.options.lower_ptx ? std::nullopt : ptx_limit_of(*tried);
      if (tried->answer.why == reason::ltoir_too_old) limits.kinds = limits.kinds - kind_set{code_kind::ltoir};
      tried = asked(backend, with_entries(units, limits));
    }
    if (!tried || tried->answer.why != reason::ptx_too_new || !request_.options.lower_ptx) return tried;
    tried->lower_to = ptx_limit_of(*tried);
    tried->link.newest_ptx = tried->lower_to.value_or(tried->link.newest_ptx);
    return asked(backend, std::move(tried));
  }

  // But for those of the vendor's device runtime. Every entry has the same kernels, so the first that can be read
  // tells.
  result<kernel_list> kernels_of(const translation_unit& unit) {
    for (const entry& listed : unit.entries) {
      const result<entry> opened = opener_.open(unit.name, listed);
      const auto exports = opened ? exports_of(context_, request_, unit.name, *opened) : opened.error();
      if (!exports) return exports.error();
      if (!(*exports)->is_known) continue;
      std::vector<std::string> kernels;
      for (const std::string& name : (*exports)->kernels)
        add_if(kernels, !contains(name, "_cuda_device_runtime_cu_"), name);
      return kernel_list(std::move(kernels));
    }
    return kernel_list();
  }

 private:
  static bool is_about_age(reason why) {
    return why == reason::cubin_too_new || why == reason::ptx_too_new || why == reason::ltoir_too_new ||
           why == reason::ltoir_too_old;
  }

  std::optional<ptx_isa> ptx_limit_of(const route& tried) const {
    return context_.found.ptx_limit(*tried.backend, tried.answer, request_.target);
  }

  result<route> asked(const std::shared_ptr<const erased_backend>& backend, result<route> tried) const {
    if (!tried) return tried;
    const result<std::optional<codegen_mode>> codegen = codegen_needed(context_, request_.options, *tried);
    if (!codegen) return codegen.error();
    tried->link.codegen = *codegen;
    const result<machine::answer> answer = context_.found.ask(*backend, tried->link);
    if (!answer) return answer.error();
    tried->backend = backend;
    tried->env = answer->env;
    verdict& decided = tried->answer = answer->decided;
    for (const selected_unit& one : tried->units) {
      if (!one.code.relocatable) return not_relocatable(one.unit->name);
      // Whatever its serve() says, a backend gets only the kinds that it lists.
      const code_kind kind = backend->kinds.has(one.code.kind) ? one.kind() : one.code.kind;
      if (decided && !backend->kinds.has(kind))
        decided = {reason::kind_refused, decided.who, decided.version, to_string(kind)};
    }
    if (decided && *codegen == codegen_mode::whole_program && !backend->makes_whole_programs())
      decided = {reason::option_refused, decided.who, decided.version, "codegen"};
    if (decided && backend->is_shortcut && context_.excluded.shortcuts)
      decided = {reason::passed_over, decided.who, decided.version, "its programs could not be run"};
    if (decided && decided.version > newest_known_release &&
        tried->link.newest_ptx > newest_isa_of(newest_known_release)) {
      const std::optional<ptx_isa> limit = tried->limiting.ptx_limit = ptx_limit_of(*tried);
      if (limit && tried->link.newest_ptx > *limit) decided.why = reason::ptx_too_new;
    }
    return tried;
  }

  const link_context& context_;
  const link_request& request_;
  needs options_needs_;
  entry_opener opener_;
};

inline result<route> pass_through(const link_context& context, route plain) {
  plain.is_pass_through = true;
  plain.backend = std::make_shared<pass_through_backend>(plain.is_nvrtc_alone() ? "nvrtc" : "pass-through");
  if (plain.is_nvrtc_alone()) plain.answer = {reason::none, tool::nvrtc, plain.link.newest_cubin};
  const result<environment> env = context.found.probed(context.found.installed(plain.backend.get()));
  if (!env) return env.error();
  if (env->driver && major_of(plain.link.newest_cubin) > major_of(*env->driver)) {
    return fail(error_kind::driver_too_old,
                {plain.limiting.cubin, " is from CUDA ", plain.link.newest_cubin, ", which ",
                 tool_text(tool::driver, *env->driver), " cannot load. Update the driver, or rebuild it."});
  }
  return plain;
}

// Whether the default linker leaves this link to its last route, which is ptxas alone. A self-contained module needs no
// linker, so that ptxas need not be of the linker's release. It must be no older, and of the same major release, which
// the same drivers load.
inline bool is_better_left_to_ptxas(const link_context& context, route_finder& finder, const route& willing) {
  const auto& backends = context.linker.backends;
  const bool may_choose = backends.front()->is_shortcut && backends.back()->makes_whole_programs() &&
                          !context.linker.is_fixed && !context.excluded.shortcuts && willing.env.backend.empty();
  if (!may_choose || !willing.answer || willing.link.codegen != codegen_mode::automatic || willing.uses_lto() ||
      willing.backend->makes_whole_programs())
    return false;
  const result<route> alone = finder.through(backends.back(), {willing.units[0].unit});
  if (!alone || !alone->answer || alone->lower_to || alone->answer.version < willing.answer.version ||
      major_of(alone->answer.version) != major_of(willing.answer.version))
    return false;
  const selected_unit& module = alone->units[0];
  const result<table_ptr> table = read_symbols(module.unit->name, module.code, context.config.record);
  return table && *table &&
         !any_of((*table)->symbols, [](const symbol_table::node& one) { return one.used && is_import(one); });
}

// The first backend that can serve. Each answer goes into the plan.
inline result<route> first_route(link_context& context, route_finder& finder,
                                 const std::vector<const input_unit*>& units) {
  std::vector<result<route>> tried;
  bool has_passed_over_linker = false;
  const decision choice = decide(context.linker.backends.size(), [&](std::size_t index) {
    result<route>& next = tried.emplace_back(finder.through(context.linker.backends[index], units));
    if (next && is_better_left_to_ptxas(context, finder, *next)) {
      next->answer = {reason::passed_over, next->answer.who, next->answer.version,
                      "a self-contained module needs only ptxas"};
      has_passed_over_linker = true;
    }
    if (next) context.plan.considered.push_back(report_on(*next, context.config.toolchain));
    return next ? next->answer : verdict{};  // an error ends the search
  });
  if (!choice.answer) return refusal_of(*tried[choice.index], context.config.toolchain);
  result<route>& chosen = tried[choice.index];
  if (chosen) chosen->is_shortcut = chosen->backend->is_shortcut || has_passed_over_linker;
  return std::move(chosen);
}

inline error no_device_code(const link_request& request, const unit_set& all) {
  if (!all.non_relocatable.empty() && !request.options.lto_only) return not_relocatable(all.non_relocatable[0].name);
  const std::vector<listed_input>& inputs = request.inputs.inputs();
  return fail(error_kind::bad_input,
              {inputs[0].name, inputs.size() == 1 ? " holds" : " and the other inputs hold",
               request.options.lto_only ? " no LTO-IR. Compile with nvcc -dc -dlto, or leave the option lto_only out."
                                        : " no device code. Compile device code with nvcc -dc."});
}

// Code that is not relocatable is passed through if it is alone, and otherwise left out if no wanted kernel is lost.
inline result<route> route_for(link_context& context, const link_request& request, const unit_set& all,
                               non_relocatable_filter& unlinked) {
  route_finder finder(context, request);
  for (const non_relocatable_code& code : all.non_relocatable) {
    const result<kernel_list> kernels =
        code.entries.empty() && !code.is_tile ? kernel_list(std::in_place) : finder.kernels_of(code);
    if (auto lost = kernels ? unlinked.leave_out(code, *kernels) : kernels.error(); !lost) return lost.error();
  }
  if (all.units.empty()) return no_device_code(request, all);

  std::vector<const input_unit*> units;
  for (const input_unit& unit : all.units) units.push_back(&unit);
  const result<route> plain = finder.with_entries(units, {});
  if (!plain) return plain.error();
  if (units.size() == 1 && !plain->units[0].code.relocatable) return pass_through(context, *plain);
  if (units.size() == 1 && request.options.output == output_kind::ptx && plain->units[0].kind() == code_kind::ptx)
    return pass_through(context, *plain);
  units.clear();
  for (const selected_unit& one : plain->units) {
    if (one.code.relocatable) {
      units.push_back(one.unit);
      continue;
    }
    const result<kernel_list> kernels = finder.kernels_of({one.unit->name, {one.code}});
    if (auto lost = kernels ? unlinked.leave_out(one.unit->name, *kernels) : kernels.error(); !lost)
      return lost.error();
  }
  if (units.empty()) return not_relocatable(all.units[0].name);
  return first_route(context, finder, units);
}

// LTO chooses the kind of division for a whole link. And nvJitLink does not tell its ptxas to keep multiplies and adds
// apart, which then fuses those of half precision.
inline void settle_lto_flags(const route& chosen, link_options& options) {
  if (!chosen.uses_lto()) return;
  const auto wants_precise_division = [](const selected_unit& one) {
    return one.code.kind == code_kind::ltoir && float_flags::of(one.code.compile_flags).precise_division;
  };
  if (!options.precise_division && !any_of(chosen.units, wants_precise_division)) options.precise_division = false;
  if (options.fma == false && options.codegen == codegen_mode::automatic && !chosen.link.kinds.has(code_kind::ptx))
    options.ptxas_flags.insert(options.ptxas_flags.begin(), "--fmad=false");
}

// A backend that compiles all units under one set of flags can be given theirs only if those are the same.
inline void hand_on_unit_flags(route& chosen, link_options& options) {
  if (chosen.backend->takes_flags_of_units() || chosen.is_pass_through) return;
  const std::optional<std::vector<std::string>> common = common_unit_flags(chosen, options);
  if (common && common->empty()) return;
  needs with_flags = chosen.link;
  with_flags.ptxas_option = "ptxas_flags";
  chosen.loses_unit_flags = !common || !chosen.backend->serve(chosen.env, with_flags);
  if (!chosen.loses_unit_flags) options.ptxas_flags.insert(options.ptxas_flags.begin(), common->begin(), common->end());
}

inline result<route> select_route(link_context& context, const link_request& request, const unit_set& all) {
  context.plan = {};
  context.plan.target = request.target;
  link_options options = request.options;
  for (auto* names : {&options.kernels, &options.variables}) {
    for (std::string& name : *names) name = find_lowered(all.lowered, name).value_or(name);
  }
  non_relocatable_filter unlinked(options.kernels);
  result<route> chosen = route_for(context, request, all, unlinked);
  if (!chosen) return chosen;
  chosen->unlinked = std::move(unlinked);
  context.plan.route = chosen->backend->name;
  context.plan.lto = chosen->uses_lto();
  context.plan.quick = any_of(all.units, [](const input_unit& unit) { return unit.is_lowered; });
  context.plan.notes = route_notes(context, request, *chosen);
  context.could_exclude = {chosen->is_shortcut && chosen->env.backend.empty() && !context.linker.is_fixed, false};

  for (const selected_unit& one : chosen->units) {
    const auto is_other = [](const entry* other) { return other->kind != code_kind::ltoir; };
    context.could_exclude.ltoir |=
        one.code.kind == code_kind::ltoir && any_of(candidates_for(*one.unit, request.target), is_other);
    // LTO fuses multiply-adds in all of its code or in none.
    if (!options.fma && !float_flags::of(one.code.compile_flags).fma) options.fma = false;
    if (options.output != output_kind::ptx || one.code.kind == code_kind::ltoir) continue;
    if (chosen->is_pass_through && one.code.kind == code_kind::ptx) continue;
    return fail(
        error_kind::bad_option,
        {"PTX output needs a single PTX input, or else LTO-IR from every input, and ", one.unit->name, " gives ",
         entry_text(one.code), ". Build it with -dlto, or leave it out with the option lto_only (--lto-only)."});
  }
  settle_lto_flags(*chosen, options);
  hand_on_unit_flags(*chosen, options);
  if (!chosen->link.codegen || !chosen->backend->makes_whole_programs()) options.codegen = codegen_mode::relocatable;
  chosen->options = std::move(options);
  end_stage(context.config.record, link_step::select_route);
  return chosen;
}

}  // namespace detail

JITWELD_END
