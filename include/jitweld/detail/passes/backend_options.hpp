// The options that a backend gets: the caller's, with what the strategy and the inputs add.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/code/formats/float_flags.hpp"
#include "jitweld/detail/passes/route_finder.hpp"

JITWELD_BEGIN
namespace detail {

// With each name expression replaced by its symbol.
inline std::vector<std::string> as_symbols(std::vector<std::string> names, const unit_set& read) {
  for (std::string& name : names) name = find_lowered(read.lowered_names, name).value_or(name);
  return names;
}

// LTO chooses for a whole link whether to fuse multiply-adds, and the kind of division.
inline void settle_float_options(const link_route& route, link_options& options) {
  const auto forbids_fma = [](const selected_unit& selected) {
    return !float_flags::of(selected.code.compile_flags).fma;
  };
  if (!options.fma && any_of(route.units, forbids_fma)) options.fma = false;
  if (!route.uses_lto()) return;

  const auto wants_precise_division = [](const selected_unit& selected) {
    return selected.code.kind == code_kind::ltoir && float_flags::of(selected.code.compile_flags).precise_division;
  };
  if (!options.precise_division && !any_of(route.units, wants_precise_division)) options.precise_division = false;

  // nvJitLink does not tell its ptxas to keep multiplies and adds apart, which then fuses those of half precision.
  if (options.fma == false && options.codegen == codegen_mode::automatic && !route.demands.kinds.has(code_kind::ptx))
    options.ptxas_flags.insert(options.ptxas_flags.begin(), "--fmad=false");
}

// A backend that compiles all units under one set of flags can be given theirs only if those are the same.
inline void hand_on_unit_flags(link_route& route) {
  if (route.backend->can(ability::flags_of_units) || route.is_pass_through) return;
  const std::optional<std::vector<std::string>> common = common_unit_flags(route, route.options);
  if (common && common->empty()) return;

  needs with_flags = route.demands;
  with_flags.ptxas_option = "ptxas_flags";
  route.loses_unit_flags = !common || !route.backend->serve(route.env, with_flags);
  if (route.loses_unit_flags) return;
  route.options.ptxas_flags.insert(route.options.ptxas_flags.begin(), common->begin(), common->end());
}

inline void set_backend_options(const link_context& context, const link_strategy& strategy, const unit_set& read,
                                link_route& route) {
  link_options& options = route.options;
  options = context.options;
  options.kernels = as_symbols(options.kernels, read);
  options.variables = as_symbols(options.variables, read);
  options.codegen = strategy.codegen;
  options.lower_ptx = strategy.lowering == ptx_lowering::now;
  settle_float_options(route, options);
  hand_on_unit_flags(route);
  if (!route.demands.codegen || !route.backend->can(ability::whole_programs))
    options.codegen = codegen_mode::relocatable;
}

}  // namespace detail
JITWELD_END
