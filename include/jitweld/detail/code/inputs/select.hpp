// Choosing, for a target, the one entry of each translation unit that a link takes.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/kinds.hpp"
#include "jitweld/detail/code/inputs/entry_opener.hpp"
#include "jitweld/detail/code/inputs/outline.hpp"
#include "jitweld/detail/releases/tables.hpp"

JITWELD_BEGIN
namespace detail {

// What the route under consideration can take. An entry outside it is chosen only if there is no other.
struct entry_limits {
  kind_set kinds{code_kind::ptx, code_kind::cubin, code_kind::ltoir};
  cuda_version newest = never;
  std::optional<ptx_isa> newest_ptx;  // unset: any

  bool allow(const entry& one) const {
    return kinds.has(one.kind) &&
           (one.kind == code_kind::ptx ? !newest_ptx || one.ptx_version <= *newest_ptx : one.producer <= newest);
  }
};

// The entries that run on `target`, best first: LTO-IR, cubin, PTX; then the nearest and most specific architecture.
inline std::vector<const entry*> candidates_for(const translation_unit& unit, arch target) {
  const auto rank = [](const entry* one) {
    const int kind = one->kind == code_kind::ltoir ? 2 : one->kind == code_kind::cubin ? 1 : 0;
    const int suffix = one->target.suffix == arch_suffix::a ? 2 : one->target.suffix == arch_suffix::f ? 1 : 0;
    return kind * 1000000 + one->target.number * 10 + suffix;
  };
  std::vector<const entry*> fitting;
  for (const entry& one : unit.entries) {
    if (runs_on(one.kind, one.target, target)) fitting.push_back(&one);
  }
  std::stable_sort(fitting.begin(), fitting.end(),
                   [&rank](const entry* x, const entry* y) { return rank(x) > rank(y); });
  return fitting;
}

inline std::string entry_text(const entry& one) {
  const char* kind = one.kind == code_kind::ptx ? "PTX" : one.kind == code_kind::cubin ? "a cubin" : "LTO-IR";
  return cat({kind, " for ", one.target});
}

inline error arch_mismatch(const translation_unit& unit, arch target) {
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

inline result<entry> select_entry(const translation_unit& unit, arch target, const entry_limits& limits,
                                  entry_opener& opener) {
  const std::vector<const entry*> fitting = candidates_for(unit, target);
  if (fitting.empty()) return arch_mismatch(unit, target);
  for (const entry* listed : fitting) {
    if (!limits.kinds.has(listed->kind)) continue;
    result<entry> opened = opener.open(unit.name, *listed);
    if (!opened || !opened->relocatable || limits.allow(*opened)) return opened;
  }
  return opener.open(unit.name, *fitting[0]);
}

}  // namespace detail

JITWELD_END
