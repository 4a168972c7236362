// A map that knows which of its entries was used least recently.
#pragma once

#include <cstddef>
#include <list>
#include <unordered_map>
#include <utility>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

// Not thread-safe. A pointer to a value stays valid until its entry is removed.
template <class Key, class Value>
class lru_map {
 public:
  // Null if there is none. It counts as a use.
  Value* find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->second;
  }

  // The key must be new. Nothing changes if an allocation fails.
  Value& add(const Key& key, Value value) {
    entry_list added;
    added.emplace_back(key, std::move(value));
    index_.emplace(key, added.begin());
    entries_.splice(entries_.end(), added);
    return entries_.back().second;
  }

  // The value for the key, which is value-initialised if it is new. Then at most `capacity` entries remain.
  Value& find_or_add(const Key& key, std::size_t capacity) {
    if (Value* known = find(key)) return *known;
    if (entries_.size() == capacity) remove_oldest();
    return add(key, Value());
  }

  Value remove_oldest() {
    Value oldest = std::move(entries_.front().second);
    index_.erase(entries_.front().first);
    entries_.pop_front();
    return oldest;
  }

  // From the least recently used.
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  using entry_list = std::list<std::pair<Key, Value>>;

  entry_list entries_;
  std::unordered_map<Key, typename entry_list::iterator> index_;
};

}  // namespace detail

JITWELD_END
