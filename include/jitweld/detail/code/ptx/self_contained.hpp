// Whether a module of PTX can do without a linker.
#pragma once

#include <optional>
#include <string>

#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"

JITWELD_BEGIN
namespace detail {

// Whether only another input can supply this symbol.
inline bool is_import(const symbol& one) {
  return !one.defined && !is_dynamic_shared(one) && !driver_supplies(one.name);
}

// Why it needs a linker; unset if it does not. ptxas alone would take a variable that nothing defines.
inline std::optional<std::string> why_not_self_contained(const ptx_module& source) {
  if (!source.unreadable.empty()) return source.unreadable;
  for (const symbol_table::node& one : source.table.symbols) {
    if (one.used && is_import(one)) return cat({"it names ", quoted_symbol(one.name), ", which it does not define"});
  }
  return std::nullopt;
}

}  // namespace detail

JITWELD_END
