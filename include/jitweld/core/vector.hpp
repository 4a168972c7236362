// A std::vector for the library's private types, far cheaper to compile. See docs/architecture.md.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <new>
#include <utility>

#include "jitweld/core/config.hpp"

JITWELD_BEGIN
namespace detail {

inline std::size_t checked_index(std::size_t index, std::size_t size) {
  if (index >= size) std::abort();
  return index;
}

// Moving a T must not throw. An index out of range aborts.
template <class T>
class vector {
 public:
  vector() = default;
  explicit vector(std::size_t count) : vector() { resize(count); }
  vector(std::initializer_list<T> items) : vector() { append(items.begin(), items.end()); }
  vector(const vector& other) : vector() { append(other.begin(), other.end()); }
  vector(vector&& other) noexcept { swap(other); }
  vector& operator=(vector other) noexcept {
    swap(other);
    return *this;
  }
  ~vector() {
    while (size_ != 0) items_[--size_].~T();
    ::operator delete(static_cast<void*>(items_));
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() const { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](std::size_t index) { return items_[checked_index(index, size_)]; }
  const T& operator[](std::size_t index) const { return items_[checked_index(index, size_)]; }
  T& back() { return items_[checked_index(size_ - 1, size_)]; }

  T& push_back(T item) {  // NOLINT(performance-unnecessary-value-param): it may be one of our own
    if (size_ == capacity_) reserve(2 * size_ + 4);
    new (static_cast<void*>(items_ + size_)) T(std::move(item));
    return items_[size_++];
  }

  T pop_back() {
    T last = std::move(back());
    items_[--size_].~T();
    return last;
  }

  // The range must not be part of this vector.
  void append(const T* first, const T* last) {
    for (; first != last; ++first) push_back(*first);
  }

  void resize(std::size_t count) {
    while (size_ > count) items_[--size_].~T();
    reserve(count);
    for (; size_ < count; ++size_) new (static_cast<void*>(items_ + size_)) T();
  }

 private:
  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    if (count > static_cast<std::size_t>(-1) / sizeof(T)) std::abort();  // NOLINT(bugprone-sizeof-expression)
    T* larger = static_cast<T*>(::operator new(count * sizeof(T)));      // NOLINT(bugprone-sizeof-expression)
    for (std::size_t i = 0; i < size_; ++i) {
      new (static_cast<void*>(larger + i)) T(std::move(items_[i]));
      items_[i].~T();
    }
    ::operator delete(static_cast<void*>(items_));
    items_ = larger;
    capacity_ = count;
  }

  // Not std::swap, whose constraints cost more to compile than the rest of this class.
  void swap(vector& other) noexcept {
    T* items = items_;
    items_ = other.items_;
    other.items_ = items;
    size_ = std::exchange(other.size_, size_);
    capacity_ = std::exchange(other.capacity_, capacity_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace detail

JITWELD_END
