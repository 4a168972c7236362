// Sets and maps whose keys are bytes, so that one table serves every type of key and is compiled once.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/core/hash.hpp"
#include "jitweld/core/text.hpp"

JITWELD_BEGIN
namespace detail {

// The key for a number or an address.
template <class Scalar>
std::string key_for(Scalar value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};  // NOLINT(bugprone-sizeof-expression)
}

// Owns its keys, and numbers them from 0 in the order in which they came.
class hash_set {
 public:
  std::size_t size() const { return ends_.size(); }
  // npos if it is not there.
  std::size_t number_of(std::string_view key) const { return slots_.empty() ? npos : slots_[slot_of(key)] - 1; }
  bool has(std::string_view key) const { return number_of(key) != npos; }

  // False if it was there already.
  bool add(std::string_view key) {
    if (2 * size() >= slots_.size()) grow();
    std::size_t& slot = slots_[slot_of(key)];
    if (slot != 0) return false;
    ends_.push_back(keys_.append(key).size());
    slot = size();
    return true;
  }

 private:
  std::string_view key_at(std::size_t number) const {
    const std::size_t start = number == 0 ? 0 : ends_[number - 1];
    return {keys_.data() + start, ends_[number] - start};
  }

  // The slot that holds the key, or else the free one where it belongs.
  std::size_t slot_of(std::string_view key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash(key) & mask;
    while (slots_[at] != 0 && key_at(slots_[at] - 1) != key) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    slots_ = vector<std::size_t>(slots_.empty() ? 8 : 2 * slots_.size());
    for (std::size_t number = 0; number < size(); ++number) slots_[slot_of(key_at(number))] = number + 1;
  }

  std::string keys_;           // back to back
  vector<std::size_t> ends_;   // of each key
  vector<std::size_t> slots_;  // a key's number plus 1, or 0; a power of two, and at most half full
};

// Adding a key may move the values.
template <class Value>
class hash_map {
 public:
  std::size_t size() const { return values_.size(); }

  // Null if it is not there.
  const Value* find(std::string_view key) const {
    const std::size_t number = keys_.number_of(key);
    return number == npos ? nullptr : &values_[number];
  }

  // False, and no change, if the key was there already.
  bool add(std::string_view key, Value value) {
    const bool is_new = keys_.add(key);
    if (is_new) values_.push_back(std::move(value));
    return is_new;
  }

  Value& operator[](std::string_view key) {
    return keys_.add(key) ? values_.push_back(Value()) : values_[keys_.number_of(key)];
  }

 private:
  hash_set keys_;
  vector<Value> values_;
};

}  // namespace detail

JITWELD_END
