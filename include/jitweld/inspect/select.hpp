// Choosing, for a target, the one entry of each translation unit that a link takes.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "jitweld/code/closure.hpp"
#include "jitweld/inspect/outline.hpp"
#include "jitweld/plan/tables.hpp"

JITWELD_BEGIN
namespace detail {

// What the route under consideration can take. An entry outside it is chosen only if there is no other.
struct entry_limits {
  kind_set kinds{code_kind::ptx, code_kind::cubin, code_kind::ltoir};
  cuda_version newest = never;

  bool allow(const entry& one) const {
    return kinds.has(one.kind) &&
           (one.kind == code_kind::ptx ? newest >= newest_known_release || one.ptx_version <= newest_isa_of(newest)
                                       : one.producer <= newest);
  }
};

// The entries that run on `target`, best first: LTO-IR, cubin, PTX; then the nearest and most specific architecture.
inline std::vector<const entry*> candidates_for(const alternatives& unit, arch target) {
  const auto rank = [](const entry* one) {
    const int kind = one->kind == code_kind::ltoir ? 2 : one->kind == code_kind::cubin ? 1 : 0;
    const int suffix = one->target.suffix == arch_suffix::a ? 2 : one->target.suffix == arch_suffix::f ? 1 : 0;
    return kind * 1000000 + one->target.number * 10 + suffix;
  };
  std::vector<const entry*> fitting;
  for (const entry& one : unit.entries) {
    if (runs_on(one.kind, one.target, target)) fitting.push_back(&one);
  }
  // Ties go to the earlier entry.
  std::sort(fitting.begin(), fitting.end(),
            [rank](const entry* x, const entry* y) { return rank(x) != rank(y) ? rank(x) > rank(y) : x < y; });
  return fitting;
}

inline std::string entry_text(const entry& one) {
  const char* kind = one.kind == code_kind::ptx ? "PTX" : one.kind == code_kind::cubin ? "a cubin" : "LTO-IR";
  return cat({kind, " for ", one.target});
}

inline error arch_mismatch(const alternatives& unit, arch target) {
  std::vector<std::string> held;
  std::string remedy = cat({"Build it for ", target});
  for (const entry& one : unit.entries) {
    if (held.size() < 32) add_once(held, entry_text(one));
    if (one.target.number == target.number) remedy = cat({"Link for ", one.target, ", or build it for ", target});
  }
  return fail(error_kind::arch_mismatch,
              {unit.name, " holds nothing that runs on ", target, "; it holds ", join(held), ". ", remedy, "."});
}

inline error not_relocatable(std::string_view name) {
  return fail(error_kind::not_relocatable,
              {name,
               " was built without relocatable device code, or is already linked, so the linker would drop its "
               "kernels. Build it with -rdc=true (nvcc -dc)."});
}

inline result<entry> select_entry(const alternatives& unit, arch target, const entry_limits& limits,
                                  entry_opener& opener) {
  const std::vector<const entry*> fitting = candidates_for(unit, target);
  if (fitting.empty()) return arch_mismatch(unit, target);
  for (const entry* listed : fitting) {
    if (!limits.kinds.has(listed->kind)) continue;
    result<entry> opened = opener.open(unit.name, *listed);
    if (!opened || !opened->relocatable || limits.allow(*opened)) return opened;
  }
  return opener.open(unit.name, *fitting.front());
}

}  // namespace detail

// The device's architecture, with the `a` or `f` suffix if one of the inputs has code for it only in that form.
inline result<arch> best_target(arch device, const code_library& inputs) {
  detail::closure all;
  if (auto added = all.add(detail::access::state(inputs)); !added) return added.error();
  arch best = device;
  for (const detail::listed_input& input : all.inputs()) {
    if (input.code->kind == code_kind::cuda_source) continue;
    const result<detail::outline> found = detail::read_outline(input.name, input.code->content);
    if (!found) return found.error();
    for (const detail::alternatives& unit : found->units) {
      const auto fitting = detail::candidates_for(unit, sm(device.number, arch_suffix::a));
      if (fitting.empty()) return detail::arch_mismatch(unit, device);
      const auto has = [&fitting](arch_suffix suffix) {
        return std::any_of(fitting.begin(), fitting.end(),
                           [suffix](auto* one) { return one->target.suffix == suffix; });
      };
      if (has(arch_suffix::none) || best.suffix == arch_suffix::a) continue;
      best.suffix = has(arch_suffix::f) ? arch_suffix::f : arch_suffix::a;
    }
  }
  return best;
}

JITWELD_END
