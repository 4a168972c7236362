// Comparing and spelling out the vendor's letters for a function's signature.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

// Takes off the result or the next parameter: a letter, with a count if it is an array.
inline std::string_view take_type(std::string_view& letters) {
  const std::string_view type = letters.substr(0, letters.find_first_not_of("0123456789", 1));
  letters.remove_prefix(type.size());
  return type;
}

// A `?` is a type whose letter we do not know, such as a predicate.
inline bool may_be_same(std::string_view x, std::string_view y) {
  while (!x.empty() && !y.empty()) {
    const std::string_view one = take_type(x);
    const std::string_view other = take_type(y);
    if (one != other && one[0] != '?' && other[0] != '?') return false;
  }
  return x.empty() && y.empty();
}

inline std::string sizes_only(std::string_view letters) {
  return replace_all(replace_all(letters, "f", "i"), "d", "l");
}

inline std::string type_text(std::string_view type) {
  constexpr std::string_view names[] = {"void", "b32", "b64", "f32", "f64", "b8", "b16", "b128"};
  const std::size_t known = std::string_view("vilfdbhx").find(type[0]);
  return cat({known == npos ? "?" : names[known], type.size() == 1 ? "" : cat({"[", type.substr(1), "]"})});
}

// "(b32, f64) -> void" from "vid".
inline std::string signature_text(std::string_view letters) {
  const std::string returned = type_text(take_type(letters));
  std::vector<std::string> parameters;
  while (!letters.empty()) parameters.push_back(type_text(take_type(letters)));
  return cat({"(", join(parameters), ") -> ", returned});
}

}  // namespace detail
JITWELD_END
