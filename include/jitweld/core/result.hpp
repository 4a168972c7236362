// A value or an error.
#pragma once

#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include "jitweld/core/error.hpp"

JITWELD_BEGIN

// Test it before use: asking for the side that it does not hold aborts.
template <class T>
class [[nodiscard]] result {
 public:
  result(T&& value) : value_(std::move(value)) {}
  result(const T& value) : value_(value) {}
  result(jitweld::error failure) : error_(std::move(failure)) {}
  result(const result& other) : error_(other.error_) {
    if (has_value()) new (&value_) T(other.value_);
  }
  result(result&& other) noexcept : error_(std::move(other.error_)) {
    if (has_value()) new (&value_) T(std::move(other.value_));
  }
  // Returns nothing, or nvcc would warn of a discarded result at every assignment.
  void operator=(result other) noexcept {  // NOLINT(misc-unconventional-assign-operator)
    if (has_value()) value_.~T();
    error_ = other.error_;
    if (has_value()) new (&value_) T(std::move(other.value_));
  }
  ~result() {
    if (has_value()) value_.~T();
  }

  bool has_value() const { return !error_.state_; }
  explicit operator bool() const {
    static_assert(!std::is_same_v<T, bool>,
                  "jitweld: this would test for an error, not the bool. Write has_value(), or * for the bool.");
    return has_value();
  }
  T& operator*() & { return *operator->(); }
  const T& operator*() const& { return *operator->(); }
  T operator*() && { return std::move(*operator->()); }
  T* operator->() {
    if (!has_value()) std::abort();
    return &value_;
  }
  const T* operator->() const {
    if (!has_value()) std::abort();
    return &value_;
  }
  const jitweld::error& error() const {
    if (has_value()) std::abort();
    return error_;
  }

 private:
  // Not std::optional, which costs several times as much to compile.
  union {
    T value_;
  };
  jitweld::error error_;
};

template <>
class [[nodiscard]] result<void> {
 public:
  result() = default;
  result(jitweld::error failure) : error_(std::move(failure)) {}

  result(const result&) = default;
  result(result&&) noexcept = default;
  // Returns nothing, or nvcc would warn of a discarded result at every assignment.
  void operator=(result other) noexcept {  // NOLINT(misc-unconventional-assign-operator)
    error_ = std::move(other.error_);
  }

  bool has_value() const { return !error_.state_; }
  explicit operator bool() const { return has_value(); }

  const jitweld::error& error() const {
    if (*this) std::abort();
    return error_;
  }

 private:
  jitweld::error error_;
};

JITWELD_END
