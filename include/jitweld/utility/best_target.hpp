// The target that suits a device and some inputs.
#pragma once

#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/code/inputs/select.hpp"

JITWELD_BEGIN

// The device's architecture, with the `a` or `f` suffix if one of the inputs has code for it only in that form.
inline result<arch> best_target(arch device, const code_library& inputs) {
  detail::closure all;
  if (auto added = all.add(detail::access::state(inputs)); !added) return added.error();
  arch best = device;
  for (const detail::listed_input& input : all.inputs()) {
    if (input.code->kind == code_kind::cuda_source) continue;
    const result<detail::outline_ptr> found = detail::outline_of(*input.code, input.name);
    if (!found) return found.error();
    for (const detail::translation_unit& unit : (*found)->units) {
      const auto fitting = detail::candidates_for(unit, sm(device.number, arch_suffix::a));
      if (fitting.empty()) return detail::arch_mismatch(unit, device);
      const auto has = [&fitting](arch_suffix suffix) {
        return any_of(fitting, [suffix](auto* one) { return one->target.suffix == suffix; });
      };
      if (has(arch_suffix::none) || best.suffix == arch_suffix::a) continue;
      best.suffix = has(arch_suffix::f) ? arch_suffix::f : arch_suffix::a;
    }
  }
  return best;
}

JITWELD_END
