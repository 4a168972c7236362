// What a linker needs to link LTO-IR, bare or from a fatbin, an object or an archive.
#pragma once

#include "jitweld/detail/passes/lto/groups.hpp"
#include "jitweld/detail/passes/lto/plan_lto.hpp"
#include "jitweld/detail/passes/lto/quick_link.hpp"
#include "jitweld/policy/kind_passes.hpp"

JITWELD_BEGIN
namespace detail {

template <>
struct kind_passes<code_kind::ltoir> {
  static constexpr bool is_included = true;
  static constexpr ltoir_passes passes{list_ltoir_symbols, compile_for_quick_link, why_not_grouped, plan_lto,
                                       gains_from_early_link};
  static constexpr group_passes groups{deal_kernels, optimise_groups};
};

}  // namespace detail
JITWELD_END
