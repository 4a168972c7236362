// What a PTX module must be like for its whole-program code to be compiled in pieces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/cut/cut.hpp"
#include "jitweld/detail/code/ptx/call_order.hpp"
#include "jitweld/detail/code/ptx/self_contained.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"

JITWELD_BEGIN
namespace detail {

// Pieces have been shown to equal one run of ptxas for kernels, for functions that are only called by name, and for
// global, constant and shared variables at module scope. This names the first thing that is anything else.
inline std::optional<std::string> why_program_stays_whole(const ptx_module& source) {
  if (!source.indivisible.empty()) return source.indivisible;
  const std::vector<bool> recurses = order_calls(source.table).recurses;
  const auto is_kernel = [&source](std::uint32_t used) {
    return source.table.symbols[used].kind == symbol_kind::kernel;
  };
  for (const ptx_item& item : source.items) {
    const symbol_table::node& one = source.table.symbols[item.symbol];
    const ptx_traits& traits = source.traits[item.symbol];
    const auto because = [&one](std::string_view why) { return cat({quoted_symbol(one.name), " ", why}); };
    if (one.address_taken) return because("has its address taken");
    if (recurses[item.symbol]) return because("is recursive, or calls a function that is");
    if (traits.calls_indirectly) return because("calls through a pointer");
    if (traits.has_several_results) return because("has several results");
    if (any_of(one.uses, is_kernel)) return because("takes the address of a kernel");
    if (traits.pinned) return because("is an alias or is unified");
    if (traits.declares_state) return because("declares a global or constant variable in its body");
    if (one.kind == symbol_kind::other) return because("is a texture or surface");
    if (one.binding == symbol_binding::common) return because("is common");
    if (is_stub(one.name)) return because("has a name that jitweld gives to kernels of its own");
  }
  return std::nullopt;
}

}  // namespace detail

JITWELD_END
