// Union-find over the numbers from 0.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

class disjoint_sets {
 public:
  // Each number starts in a set of its own.
  explicit disjoint_sets(std::size_t count = 0) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0U); }

  // The lowest number of its set.
  std::uint32_t leader_of(std::size_t number) {
    while (parents_[number] != number) number = parents_[number] = parents_[parents_[number]];
    return parents_[number];
  }

  void unite(std::size_t first, std::size_t second) {
    const auto [low, high] = std::minmax({leader_of(first), leader_of(second)});
    parents_[high] = low;
  }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace detail

JITWELD_END
