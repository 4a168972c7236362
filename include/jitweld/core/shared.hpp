// Shared ownership of any type through one std::shared_ptr type, which is compiled once.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "jitweld/core/config.hpp"

JITWELD_BEGIN
namespace detail {

using shared_owner = std::shared_ptr<void>;

inline shared_owner own(const void* object, void (*destroy)(void*)) { return {const_cast<void*>(object), destroy}; }

// As thread-safe as a std::shared_ptr. Moving copies it, so that a value which was moved from stays whole.
template <class T>
class shared {
 public:
  shared() = default;
  shared(std::nullptr_t) {}
  // Takes over what `new` made.
  explicit shared(T* made) : owner_(own(made, destroy)) {}

  shared(const shared&) = default;
  shared& operator=(const shared&) = default;

  T* get() const { return static_cast<T*>(owner_.get()); }
  T& operator*() const { return *get(); }
  T* operator->() const { return get(); }
  explicit operator bool() const { return owner_.get() != nullptr; }

 private:
  static void destroy(void* object) { delete static_cast<T*>(object); }

  shared_owner owner_;
};

// Makes a value immutable, and cheap to copy.
template <class T>
shared<const T> share(T value) {
  return shared<const T>(new T(std::move(value)));
}

}  // namespace detail

JITWELD_END
