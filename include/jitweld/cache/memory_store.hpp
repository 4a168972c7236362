// Cache entries in memory, the least recently used going first. The caller locks.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <unordered_map>

#include "jitweld/cache/cache_key.hpp"

JITWELD_BEGIN
namespace detail {

class memory_store {
 public:
  explicit memory_store(std::uint64_t capacity) : capacity_(capacity) {}

  std::optional<bytes> find(std::uint64_t digest, const cache_key& key) {
    for (auto [one, end] = index_.equal_range(digest); one != end; ++one) {
      if (!(one->second->key == key)) continue;
      items_.splice(items_.begin(), items_, one->second);
      return items_.front().value;
    }
    return std::nullopt;
  }

  // The key and value own their bytes.
  void add(std::uint64_t digest, cache_key key, bytes value) {
    const std::uint64_t size = key.size() + value.size() + 256;
    if (size > capacity_) return;
    items_.push_front({digest, std::move(key), std::move(value), size});
    index_.emplace(digest, items_.begin());
    for (used_ += size; used_ > capacity_; ++evictions_) {
      auto last = index_.equal_range(items_.back().digest).first;
      while (&*last->second != &items_.back()) ++last;
      index_.erase(last);
      used_ -= items_.back().size;
      items_.pop_back();
    }
  }

  std::uint64_t used() const { return used_; }
  std::uint64_t evictions() const { return evictions_; }

 private:
  struct item {
    std::uint64_t digest;
    cache_key key;
    bytes value;
    std::uint64_t size;
  };
  std::list<item> items_;
  std::unordered_multimap<std::uint64_t, std::list<item>::iterator> index_;
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace detail

JITWELD_END
