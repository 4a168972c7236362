// The order in which the functions of a PTX module call each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "jitweld/detail/code/symbols/table.hpp"

JITWELD_BEGIN
namespace detail {

struct call_order {
  std::vector<std::uint32_t> callees_first;  // the functions that do not recurse
  std::vector<bool> recurses;                // for each symbol: it is on a cycle, or leads to one
};

// Peels off the functions that call only peeled ones.
inline call_order order_calls(const symbol_table& table) {
  const auto is_function = [&table](std::uint32_t index) { return table.symbols[index].kind == symbol_kind::function; };
  std::vector<std::vector<std::uint32_t>> callers(table.symbols.size());
  std::vector<std::size_t> callees_left(table.symbols.size());
  call_order order;
  std::vector<std::uint32_t>& peeled = order.callees_first;
  for (std::uint32_t i = 0; i < table.symbols.size(); ++i) {
    if (!is_function(i)) continue;
    for (const std::uint32_t used : table.symbols[i].uses) {
      if (!is_function(used)) continue;
      callers[used].push_back(i);
      ++callees_left[i];
    }
    if (callees_left[i] == 0) peeled.push_back(i);
  }
  for (std::size_t next = 0; next < peeled.size(); ++next) {
    for (const std::uint32_t caller : callers[peeled[next]]) {
      if (--callees_left[caller] == 0) peeled.push_back(caller);
    }
  }
  for (const std::size_t left : callees_left) order.recurses.push_back(left != 0);
  return order;
}

}  // namespace detail

JITWELD_END
