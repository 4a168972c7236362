// Recognising the kinds at compile time, and passing between them and the input that they hold.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <variant>

#include "jitweld/api/kinds.hpp"

JITWELD_BEGIN

namespace detail {

template <class T, class = void>
inline constexpr bool is_code = false;
template <class T>
inline constexpr bool is_code<T, std::enable_if_t<std::is_base_of_v<basic_code<T, T::kind>, T>>> = true;

template <class T>
inline constexpr bool is_code_variant = false;
template <class... Code>
inline constexpr bool is_code_variant<std::variant<Code...>> = (is_code<Code> && ...);

// The kinds that a kind, or a variant of kinds, can hold.
template <class T, class = void>
inline constexpr kind_set kinds_of = {};
template <class T>
inline constexpr kind_set kinds_of<T, std::enable_if_t<is_code<T>>> = {T::kind};
template <class... Code>
inline constexpr kind_set kinds_of<std::variant<Code...>, void> = (kinds_of<Code> | ...);

template <class Code, code_kind Kind>
input_ptr input_of(const basic_code<Code, Kind>& code) {
  return access::state(code);
}
template <class... Code>
input_ptr input_of(const std::variant<Code...>& code) {
  input_ptr held;
  (..., (std::holds_alternative<Code>(code) ? void(held = input_of(*std::get_if<Code>(&code))) : void()));
  return held;
}

// The reverse of input_of(). `Variant` is linkable_code, as a parameter so that it is compiled only where it is used.
template <class Variant, std::size_t Index = 0>
Variant make_code(input state) {
  static_assert(std::is_same_v<Variant, linkable_code>,
                "jitweld: this gives a linkable_code, and takes no template argument. Use std::get on the result.");
  using Code = std::variant_alternative_t<Index, Variant>;
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (state.kind != Code::kind) return make_code<Variant, Index + 1>(std::move(state));
  }
  return Variant(std::in_place_index<Index>, access{}, std::move(state));
}

}  // namespace detail

JITWELD_END
