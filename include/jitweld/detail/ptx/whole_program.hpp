// What a PTX module must be like for whole-program code, and for that to be compiled in pieces.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/ptx/call_order.hpp"
#include "jitweld/detail/ptx/cut.hpp"
#include "jitweld/detail/ptx/edit.hpp"
#include "jitweld/detail/ptx/types.hpp"
#include "jitweld/detail/support/binary.hpp"
#include "jitweld/detail/symbols/graph.hpp"

JITWELD_BEGIN
namespace detail {

// Why it needs a linker; empty if it does not. ptxas alone would take a variable that nothing defines.
inline std::string why_not_self_contained(const ptx_module& source) {
  if (!source.unreadable.empty()) return source.unreadable;
  for (const symbol_table::node& one : source.table.symbols) {
    const bool is_needed = one.used || is_device_variable(one.kind);
    if (is_needed && !one.defined && !is_dynamic_shared(one) && !driver_supplies(one.name))
      return cat({"it names ", quoted_symbol(one.name), ", which it does not define"});
  }
  return {};
}

// What in it has not been shown right under ptxas -ewp; empty if nothing.
inline std::string why_not_extensible(const ptx_module& source) {
  const std::vector<bool> recurses = order_calls(source.table).recurses;
  for (const ptx_item& item : source.items) {
    const symbol_table::node& one = source.table.symbols[item.symbol];
    const ptx_traits& traits = source.traits[item.symbol];
    const auto is_kernel = [&source](std::uint32_t used) {
      return source.table.symbols[used].kind == symbol_kind::kernel;
    };
    const auto because = [&one](std::string_view why) { return cat({quoted_symbol(one.name), " ", why}); };
    if (one.address_taken) return because("has its address taken");
    if (recurses[item.symbol]) return because("is recursive, or calls a function that is");
    if (traits.calls_indirectly) return because("calls through a pointer");
    if (any_of(one.uses, is_kernel)) return because("takes the address of a kernel");
    if (traits.pinned) return because("is an alias or is unified");
    if (traits.declares_state) return because("declares a global or constant variable in its body");
    if (one.kind == symbol_kind::other) return because("is a texture or surface");
    if (one.binding == symbol_binding::common) return because("is common");
    if (one.kind != symbol_kind::constant) continue;
    if (!item.defines || contains(on_one_line(item.declaration), "[]") || one.size == 0)
      return because("is a constant whose place other pieces could not tell");
  }
  return {};
}

struct constant_place {
  std::string_view name;
  std::uint64_t offset = 0;
};

// Where the pieces assume the constants to be: in order, each at its alignment.
inline std::vector<constant_place> constant_layout(const ptx_module& source) {
  std::vector<constant_place> layout;
  std::uint64_t end = 0;
  for (const ptx_item* item : constants_in_order(source)) {
    const symbol& one = source.table.symbols[item->symbol];
    ptx_lexer tokens(item->declaration);
    ptx_type type;
    read_type_and_name(tokens, type);
    layout.push_back({one.name, round_up(end, std::max<std::uint64_t>({type.alignment, type.element, 1}))});
    end = layout.back().offset + one.size;
  }
  return layout;
}

}  // namespace detail

JITWELD_END
