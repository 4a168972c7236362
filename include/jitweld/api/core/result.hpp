// A value or an error.
#pragma once

#include <cstdlib>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "jitweld/api/core/error.hpp"

JITWELD_BEGIN

namespace detail {

// What -> gives on a temporary result. linked_image has its own.
template <class T>
struct temporary_access {
  static T* of(T& value) { return &value; }
};

}  // namespace detail

// Test it before use: asking for the side that it does not hold aborts.
template <class T>
class [[nodiscard]] result {
 public:
  result(T&& value) : held_(std::in_place_index<0>, std::move(value)) {}
  result(const T& value) : held_(std::in_place_index<0>, value) {}
  result(const jitweld::error& failure) : held_(std::in_place_index<1>, failure) {}
  result(const result&) = default;
  result(result&&) noexcept = default;
  // Returns nothing, or nvcc would warn of a discarded result at every assignment.
  void operator=(result other) noexcept {  // NOLINT(misc-unconventional-assign-operator)
    if (other.has_value()) {
      held_.template emplace<0>(std::move(*other));
    } else {
      held_.template emplace<1>(other.error());
    }
  }

  bool has_value() const { return held_.index() == 0; }
  explicit operator bool() const {
    static_assert(!std::is_same_v<T, bool>,
                  "jitweld: this would test for an error, not the bool. Write has_value(), or * for the bool.");
    return has_value();
  }

  T& operator*() & { return checked(std::get_if<0>(&held_)); }
  const T& operator*() const& { return checked(std::get_if<0>(&held_)); }
  T operator*() && { return std::move(**this); }
  T* operator->() & { return &**this; }
  const T* operator->() const& { return &**this; }
  auto operator->() && { return detail::temporary_access<T>::of(**this); }

  const jitweld::error& error() const { return checked(std::get_if<1>(&held_)); }

 private:
  template <class Side>
  static Side& checked(Side* side) {
    if (side == nullptr) std::abort();
    return *side;
  }

  std::variant<T, jitweld::error> held_;
};

template <>
class [[nodiscard]] result<void> {
 public:
  result() = default;
  result(const jitweld::error& failure) : error_(failure) {}
  result(const result&) = default;
  result(result&&) noexcept = default;
  // Returns nothing, or nvcc would warn of a discarded result at every assignment.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  void operator=(const result& other) noexcept { error_ = other.error_; }

  bool has_value() const { return !error_; }
  explicit operator bool() const { return has_value(); }

  const jitweld::error& error() const {
    if (!error_) std::abort();
    return *error_;
  }

 private:
  std::optional<jitweld::error> error_;
};

JITWELD_END
