// Removing from PTX the kernels that were not asked for, and what only they use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "jitweld/inspect/ptx_module.hpp"

JITWELD_BEGIN
namespace detail {

// Empty when nothing goes. Lines keep their numbers. Variables always stay: the host may use them.
inline std::string prune_ptx(const ptx_module& source, vector<bool> keep) {
  if (!source.indivisible.empty()) return {};
  const vector<symbol_table::node>& symbols = source.table.symbols;
  keep.resize(symbols.size());
  for (std::uint32_t i = 0; i < symbols.size(); ++i) keep[i] = keep[i] || !is_code_symbol(symbols[i].kind);
  // A weak definition that lost to another input's still has to be there for its callers here.
  mark_used(source.table, keep);

  std::string text;
  const char* copied = source.text.data();
  for (const ptx_item& item : source.items) {
    if (keep[item.symbol]) continue;
    text.append(copied, static_cast<std::size_t>(item.text.data() - copied));
    text.append(static_cast<std::size_t>(std::count(item.text.begin(), item.text.end(), '\n')), '\n');
    copied = item.text.data() + item.text.size();
  }
  if (!text.empty()) text += source.text.view().substr(static_cast<std::size_t>(copied - source.text.data()));
  return text;
}

}  // namespace detail

JITWELD_END
