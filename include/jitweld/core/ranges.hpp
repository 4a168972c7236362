// Two algorithms over whole containers. The standard ones each bring a dozen templates for every lambda.
#pragma once

#include <cstddef>

#include "jitweld/core/config.hpp"

JITWELD_BEGIN
namespace detail {

template <class Range, class Test>
bool any_of(const Range& items, const Test& test) {
  for (const auto& item : items) {
    if (test(item)) return true;
  }
  return false;
}

template <class Range, class Same>
bool same_items(const Range& x, const Range& y, const Same& same) {
  if (x.size() != y.size()) return false;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!same(x[i], y[i])) return false;
  }
  return true;
}

}  // namespace detail

JITWELD_END
