// Removing from PTX the kernels that were not asked for, and what only they use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "jitweld/detail/code/ptx/edit.hpp"

JITWELD_BEGIN
namespace detail {

// The module with neither a definition nor a declaration of these symbols.
inline ptx_module without_symbols(const ptx_module& source, const std::vector<bool>& is_gone) {
  std::vector<text_edit> edits;
  for (const ptx_item& item : source.items) {
    if (is_gone[item.symbol]) edits.push_back({item.text, line_ends_of(item.text)});
  }
  ptx_module edited = with_edits(source, edits);
  const auto was_removed = [&is_gone](const ptx_item& item) { return is_gone[item.symbol]; };
  edited.items.erase(std::remove_if(edited.items.begin(), edited.items.end(), was_removed), edited.items.end());
  forget_definitions(edited, is_gone);
  return edited;
}

// Unset when nothing goes. Variables always stay: the host may use them.
inline std::optional<ptx_module> prune_ptx(const ptx_module& source, std::vector<bool> keep) {
  if (!source.indivisible.empty()) return std::nullopt;
  const std::vector<symbol_table::node>& symbols = source.table.symbols;
  keep.resize(symbols.size());
  for (std::uint32_t i = 0; i < symbols.size(); ++i) keep[i] = keep[i] || !is_code_symbol(symbols[i].kind);
  // A weak definition that lost to another input's still has to be there for its callers here.
  mark_used(source.table, keep);

  std::vector<bool> is_gone = keep;
  is_gone.flip();
  if (!any_of(source.items, [&is_gone](const ptx_item& item) { return is_gone[item.symbol]; })) return std::nullopt;
  return without_symbols(source, is_gone);
}

}  // namespace detail

JITWELD_END
