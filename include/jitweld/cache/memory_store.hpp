// Cache entries in memory, the least recently used going first. The caller locks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "jitweld/cache/cache_key.hpp"
#include "jitweld/core/hash_table.hpp"
#include "jitweld/core/sort.hpp"

JITWELD_BEGIN
namespace detail {

class memory_store {
 public:
  explicit memory_store(std::uint64_t capacity) : capacity_(capacity) {}

  std::optional<bytes> find(std::uint64_t digest, const cache_key& key) {
    const vector<std::size_t>* alike = by_digest_.find(key_for(digest));
    if (alike == nullptr) return std::nullopt;
    for (const std::size_t position : *alike) {
      item& one = items_[position];
      if (!(one.key == key)) continue;
      one.last_use = ++clock_;
      return one.value;
    }
    return std::nullopt;
  }

  // The key and value own their bytes.
  void add(std::uint64_t digest, cache_key key, bytes value) {
    const std::uint64_t size = key.size() + value.size() + 256;
    if (size > capacity_) return;
    keep({digest, std::move(key), std::move(value), size, ++clock_});
    if (used_ > capacity_) evict();
  }

  std::uint64_t used() const { return used_; }
  std::uint64_t evictions() const { return evictions_; }

 private:
  struct item {
    std::uint64_t digest;
    cache_key key;
    bytes value;
    std::uint64_t size;
    std::uint64_t last_use;
  };

  void keep(item one) {
    used_ += one.size;
    by_digest_[key_for(one.digest)].push_back(items_.size());
    items_.push_back(std::move(one));
  }

  // Down to nine tenths, so that it stays rare. The newest always stays.
  void evict() {
    vector<item> all = std::move(items_);
    by_digest_ = {};
    std::uint64_t left = std::exchange(used_, 0);
    const auto is_older = [&all](std::size_t x, std::size_t y) { return all[x].last_use < all[y].last_use; };
    for (const std::size_t position : sorted_positions(all.size(), is_older)) {
      item& one = all[position];
      if (left <= capacity_ / 10 * 9 || one.last_use == clock_) {
        keep(std::move(one));
      } else {
        left -= one.size;
        ++evictions_;
      }
    }
  }

  vector<item> items_;
  hash_map<vector<std::size_t>> by_digest_;
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
  std::uint64_t clock_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace detail

JITWELD_END
