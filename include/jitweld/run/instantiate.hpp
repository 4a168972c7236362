// Name expressions from host types and values, without RTTI.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "jitweld/detail/base/type_name.hpp"

JITWELD_BEGIN

template <class T>
struct type_tag {};

// A type as an argument of instantiate().
template <class T>
inline constexpr type_tag<T> type{};

namespace detail {

template <class T>
std::string template_argument(type_tag<T> /*type*/) {
  return type_name<T>();
}

template <class T>
std::string template_argument(const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_same_v<T, int>) {
    return std::to_string(value);
  } else if constexpr (std::is_enum_v<T>) {
    return cat({"(", type_name<T>(), ")", +static_cast<std::underlying_type_t<T>>(value)});
  } else {
    static_assert(std::is_integral_v<T>,
                  "jitweld: a template argument is type<T>, an integer, a bool, an enum or its own text.");
    return cat({"(", type_name<T>(), ")", +value, std::is_unsigned_v<T> && sizeof(T) > 4 ? "ull" : ""});
  }
}

}  // namespace detail

// instantiate("scale", type<float>, 3) is "scale<float, 3>". A type is named as the host names it, so device code must
// declare it under that name. Text is taken as it is.
template <class... Arguments>
std::string instantiate(std::string_view name, const Arguments&... arguments) {
  return detail::cat({name, "<", detail::join({detail::template_argument(arguments)...}), ">"});
}

JITWELD_END
