// Arrays of dynamic shared memory, which programs expect to start at one address.
//
// ptxas aligns each by the alignments of those that were declared before it. So where the alignments differ, a kernel
// that uses two arrays must be compiled with exactly the module's declarations.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/ptx/types.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"

JITWELD_BEGIN
namespace detail {

inline void add_dynamic_alignments(const ptx_module& source, std::set<std::uint64_t>& alignments) {
  for (const ptx_item& item : source.items) {
    if (!is_dynamic_shared(source.table.symbols[item.symbol])) continue;
    ptx_lexer tokens(item.declaration);
    ptx_type type;
    read_type_and_name(tokens, type);
    alignments.insert(std::max(type.alignment, type.element));
  }
}

// Whether some function reaches more than one array.
inline bool aliases_dynamic_arrays(const ptx_module& source) {
  const std::vector<symbol_table::node>& symbols = source.table.symbols;
  std::vector<std::vector<std::uint32_t>> users(symbols.size());
  for (std::uint32_t user = 0; user < symbols.size(); ++user) {
    for (const std::uint32_t used : symbols[user].uses) users[used].push_back(user);
  }
  std::vector<bool> reaches_earlier(symbols.size());
  for (std::uint32_t array = 0; array < symbols.size(); ++array) {
    if (!is_dynamic_shared(symbols[array])) continue;
    std::vector<bool> reaches(symbols.size());
    reaches[array] = true;
    flood(reaches, [&users](std::uint32_t used) -> const std::vector<std::uint32_t>& { return users[used]; });
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      if (reaches[i] && reaches_earlier[i]) return true;
      if (reaches[i]) reaches_earlier[i] = true;
    }
  }
  return false;
}

inline constexpr std::string_view dynamic_arrays_obstacle =
    "a kernel uses two arrays of dynamic shared memory, and alignments differ";

}  // namespace detail

JITWELD_END
