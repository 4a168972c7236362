// Removing from PTX the kernels that were not asked for, and what only they use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "jitweld/detail/ptx/edit.hpp"

JITWELD_BEGIN
namespace detail {

// Unset when nothing goes. Variables always stay: the host may use them.
inline std::optional<ptx_module> prune_ptx(const ptx_module& source, std::vector<bool> keep) {
  if (!source.indivisible.empty()) return std::nullopt;
  const std::vector<symbol_table::node>& symbols = source.table.symbols;
  keep.resize(symbols.size());
  for (std::uint32_t i = 0; i < symbols.size(); ++i) keep[i] = keep[i] || !is_code_symbol(symbols[i].kind);
  // A weak definition that lost to another input's still has to be there for its callers here.
  mark_used(source.table, keep);

  std::vector<text_edit> edits;
  for (const ptx_item& item : source.items) {
    if (!keep[item.symbol]) edits.push_back({item.text, line_ends_of(item.text)});
  }
  if (edits.empty()) return std::nullopt;
  ptx_module pruned = with_edits(source, edits);
  const auto is_gone = [&keep](const ptx_item& item) { return !keep[item.symbol]; };
  pruned.items.erase(std::remove_if(pruned.items.begin(), pruned.items.end(), is_gone), pruned.items.end());
  keep.flip();
  forget_definitions(pruned, keep);
  return pruned;
}

}  // namespace detail

JITWELD_END
