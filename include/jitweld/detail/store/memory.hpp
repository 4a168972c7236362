// Cache entries in memory, the least recently used going first.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/detail/base/lru_map.hpp"
#include "jitweld/detail/store/key.hpp"

JITWELD_BEGIN
namespace detail {

// The caller locks.
class memory_store {
 public:
  explicit memory_store(std::uint64_t capacity) : capacity_(capacity) {}

  std::optional<bytes> find(std::uint64_t digest, const cache_key& key) {
    const item* known = items_.find(place_of(digest, key));
    if (known == nullptr) return std::nullopt;
    return known->value;
  }

  // The key and the value own their bytes. Returns the number of entries that it evicted.
  std::uint64_t add(std::uint64_t digest, cache_key key, const bytes& value) {
    constexpr std::uint64_t bookkeeping = 256;
    std::uint64_t size = bookkeeping + key.fields.capacity() + retained_size(value);
    for (const key_part& part : key.contents) size += sizeof part + sizeof(std::string) + retained_size(part.content);
    const std::uint64_t place = place_of(digest, key);
    if (size > capacity_ || items_.find(place) != nullptr) return 0;
    items_.add(place, {std::move(key), value, size});
    used_ += size;
    std::uint64_t evicted = 0;
    for (; used_ > capacity_; ++evicted) used_ -= items_.remove_oldest().size;
    return evicted;
  }

  void clear() { *this = memory_store(capacity_); }
  std::uint64_t used() const { return used_; }

 private:
  struct item {
    cache_key key;
    bytes value;
    std::uint64_t size;
  };

  // A key whose digest is taken by another gets the next free number. If that other is evicted, this one is a miss.
  std::uint64_t place_of(std::uint64_t digest, const cache_key& key) {
    for (std::uint64_t place = digest;; ++place) {
      const item* known = items_.find(place);
      if (known == nullptr || known->key == key) return place;
    }
  }

  lru_map<std::uint64_t, item> items_;
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
};

}  // namespace detail

JITWELD_END
