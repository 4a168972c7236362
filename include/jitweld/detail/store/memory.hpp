// Cache entries in memory, the least recently used going first. The caller locks.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "jitweld/detail/store/key.hpp"

JITWELD_BEGIN
namespace detail {

class memory_store {
 public:
  explicit memory_store(std::uint64_t capacity) : capacity_(capacity) {}

  std::optional<bytes> find(std::uint64_t digest, const cache_key& key) {
    for (auto [at, end] = by_digest_.equal_range(digest); at != end; ++at) {
      if (!(at->second->key == key)) continue;
      items_.splice(items_.end(), items_, at->second);
      return at->second->value;
    }
    return std::nullopt;
  }

  // The key and the value own their bytes. Returns the number of entries that it evicted.
  std::uint64_t add(std::uint64_t digest, cache_key key, const bytes& value) {
    constexpr std::uint64_t bookkeeping = 256;
    std::uint64_t size = bookkeeping + key.fields.capacity() + retained_size(value);
    for (const key_part& part : key.contents) size += sizeof part + sizeof(std::string) + retained_size(part.content);
    if (size > capacity_) return 0;
    // Nothing changes until both allocations have been made.
    std::list<item> added;
    added.push_back({digest, std::move(key), value, size});
    by_digest_.emplace(digest, added.begin());
    items_.splice(items_.end(), added);
    used_ += size;
    std::uint64_t evicted = 0;
    for (; used_ > capacity_; ++evicted) evict_oldest();
    return evicted;
  }

  void clear() { *this = memory_store(capacity_); }

  std::uint64_t used() const { return used_; }

 private:
  struct item {
    std::uint64_t digest;
    cache_key key;
    bytes value;
    std::uint64_t size;
  };

  void evict_oldest() {
    auto at = by_digest_.equal_range(items_.front().digest).first;
    while (at->second != items_.begin()) ++at;
    by_digest_.erase(at);
    used_ -= items_.front().size;
    items_.pop_front();
  }

  std::list<item> items_;  // the least recently used first
  std::unordered_multimap<std::uint64_t, std::list<item>::iterator> by_digest_;
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
};

}  // namespace detail

JITWELD_END
