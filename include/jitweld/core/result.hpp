// A value or an error.
#pragma once

#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include "jitweld/core/error.hpp"

JITWELD_BEGIN

namespace detail {

// Holds the value of a result. Written out because std::optional costs several times as much to compile.
template <class T>
class result_storage {
 public:
  result_storage() {}  // NOLINT(modernize-use-equals-default): the union forbids it
  explicit result_storage(T&& from) : value_(std::move(from)), held_(true) {}
  result_storage(const result_storage& other) : held_(other.held_) {
    if (held_) new (&value_) T(other.value_);
  }
  result_storage(result_storage&& other) noexcept : held_(other.held_) {
    if (held_) new (&value_) T(std::move(other.value_));
  }
  result_storage& operator=(result_storage other) noexcept {
    if (held_) value_.~T();
    held_ = other.held_;
    if (held_) new (&value_) T(std::move(other.value_));
    return *this;
  }
  ~result_storage() {
    if (held_) value_.~T();
  }

  bool held() const { return held_; }
  T& get() {
    if (!held_) std::abort();
    return value_;
  }
  const T& get() const {
    if (!held_) std::abort();
    return value_;
  }

 private:
  union {
    T value_;
  };
  bool held_ = false;
};

}  // namespace detail

// Test it before use: asking for the side that it does not hold aborts.
template <class T>
class [[nodiscard]] result {
 public:
  result(T&& value) : value_(std::move(value)) {}
  result(const T& value) : value_(T(value)) {}
  result(jitweld::error failure) : error_(std::move(failure)) {}

  result(const result&) = default;
  result(result&&) noexcept = default;
  // Returns nothing, or nvcc would warn of a discarded result at every assignment.
  void operator=(result other) noexcept {  // NOLINT(misc-unconventional-assign-operator)
    value_ = std::move(other.value_);
    error_ = std::move(other.error_);
  }

  explicit operator bool() const { return value_.held(); }

  T& operator*() & { return value_.get(); }
  const T& operator*() const& { return value_.get(); }
  T operator*() && { return std::move(value_.get()); }
  T* operator->() { return &value_.get(); }
  const T* operator->() const { return &value_.get(); }

  const jitweld::error& error() const {
    if (value_.held()) std::abort();
    return error_;
  }

 private:
  detail::result_storage<T> value_;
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

  explicit operator bool() const { return error_.state_ == nullptr; }

  const jitweld::error& error() const {
    if (*this) std::abort();
    return error_;
  }

 private:
  jitweld::error error_;
};

JITWELD_END
