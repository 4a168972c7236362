// Values that are immutable once made, and shared.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

template <class T>
std::shared_ptr<const T> share(T value) {
  return std::make_shared<const T>(std::move(value));
}

// A value that is worked out at its first use. Thread-safe without a lock, so a fork cannot leave it locked: threads
// that arrive together may each work it out, and all get the first result. A copy starts empty.
template <class T>
class lazy {
 public:
  using pointer = std::shared_ptr<const T>;

  lazy() = default;
  lazy(const lazy& /*other*/) {}
  lazy& operator=(const lazy& other) {
    if (this != &other) delete value_.exchange(nullptr);
    return *this;
  }
  ~lazy() { delete value_.load(); }

  // Null until it is set.
  pointer get() const {
    const pointer* known = value_.load();
    return known == nullptr ? nullptr : *known;
  }

  // The same, without touching its count. Valid while this lives.
  const T* peek() const {
    const pointer* known = value_.load();
    return known == nullptr ? nullptr : known->get();
  }

  // Returns the value that was set first.
  pointer set(pointer value) const {
    auto fresh = std::make_unique<const pointer>(std::move(value));
    const pointer* known = nullptr;
    return value_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

 private:
  mutable std::atomic<const pointer*> value_{nullptr};
};

}  // namespace detail

JITWELD_END
