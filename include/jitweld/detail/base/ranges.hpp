// Algorithms over whole containers, as C++20 has them.
#pragma once

#include <algorithm>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

template <class Range, class Test>
bool any_of(const Range& items, const Test& test) {
  return std::any_of(std::begin(items), std::end(items), test);
}

template <class Range, class Same>
bool same_items(const Range& x, const Range& y, const Same& same) {
  return std::equal(x.begin(), x.end(), y.begin(), y.end(), same);
}

}  // namespace detail

JITWELD_END
