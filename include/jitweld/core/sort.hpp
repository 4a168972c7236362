// Sorting through positions, so that std::sort is compiled once.
#pragma once

#include <algorithm>
#include <cstddef>

#include "jitweld/core/function_ref.hpp"
#include "jitweld/core/vector.hpp"

JITWELD_BEGIN
namespace detail {

// 0 to count - 1, in the order that `precedes` gives; ties keep theirs.
inline vector<std::size_t> sorted_positions(std::size_t count, function_ref<bool(std::size_t, std::size_t)> precedes) {
  vector<std::size_t> order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = i;
  std::sort(order.begin(), order.end(),
            [precedes](std::size_t x, std::size_t y) { return x < y ? !precedes(y, x) : x != y && precedes(x, y); });
  return order;
}

}  // namespace detail

JITWELD_END
