// Removing from PTX the kernels that were not asked for, and what only they use.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "jitweld/inspect/ptx_module.hpp"

JITWELD_BEGIN
namespace detail {

// Empty when nothing goes. Lines keep their numbers. Variables always stay: the host may use them.
inline std::string prune_ptx(const ptx_module& source, std::vector<bool> keep) {
  if (!source.indivisible.empty()) return {};
  const std::vector<symbol_table::node>& symbols = source.table.symbols;
  keep.resize(symbols.size());
  // A weak definition that lost to another input's still has to be there for its callers here.
  std::vector<std::uint32_t> pending;
  for (std::uint32_t i = 0; i < symbols.size(); ++i) {
    if (keep[i] || !is_code_symbol(symbols[i].kind)) pending.push_back(i);
  }
  while (!pending.empty()) {
    const std::uint32_t next = pending.back();
    pending.pop_back();
    keep[next] = true;
    for (const std::uint32_t used : symbols[next].uses) {
      if (!keep[used]) pending.push_back(used);
      keep[used] = true;
    }
  }

  std::string text;
  const char* copied = source.text.data();
  for (const ptx_item& item : source.items) {
    if (keep[item.symbol]) continue;
    text.append(copied, item.text.data());
    text.append(static_cast<std::size_t>(std::count(item.text.begin(), item.text.end(), '\n')), '\n');
    copied = item.text.data() + item.text.size();
  }
  if (!text.empty()) text.append(copied, source.text.data() + source.text.size());
  return text;
}

}  // namespace detail

JITWELD_END
