// The target that suits a device and some inputs.
#pragma once

#include <vector>

#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/code/inputs/select.hpp"

JITWELD_BEGIN
namespace detail {

inline result<arch> best_target_for(arch device, const code_library& library) {
  closure inputs;
  if (auto added = inputs.add(access::state(library)); !added) return added.error();

  arch best = device;
  for (const listed_input& given : inputs.inputs()) {
    if (given.code->kind == code_kind::cuda_source) continue;
    const result<outline_ptr> contents = outline_of(*given.code, given.name);
    if (!contents) return contents.error();
    for (const translation_unit& unit : (*contents)->units) {
      const std::vector<const entry*> fitting = candidates_for(unit, sm(device.number, arch_suffix::a));
      if (fitting.empty()) return arch_mismatch(unit, device);
      const auto has_code_for = [&fitting](arch_suffix suffix) {
        return any_of(fitting, [suffix](const entry* code) { return code->target.suffix == suffix; });
      };
      if (has_code_for(arch_suffix::none) || best.suffix == arch_suffix::a) continue;
      best.suffix = has_code_for(arch_suffix::f) ? arch_suffix::f : arch_suffix::a;
    }
  }
  return best;
}

}  // namespace detail
JITWELD_END
