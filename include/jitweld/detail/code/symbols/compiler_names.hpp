// Recognising the variables that a compiler has made, by their names.
#pragma once

#include <cstddef>
#include <string_view>

#include "jitweld/api/core/symbol.hpp"
#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr std::string_view literal_prefixes[] = {"$str", "__unnamed_", "_$_str"};

// A string or a table that its producer has numbered. Neither the host nor another input can know its name.
inline bool is_literal(const symbol& one) {
  return one.binding == symbol_binding::local && one.kind == symbol_kind::global &&
         any_of(literal_prefixes, [&one](std::string_view prefix) {
           return starts_with(one.name, prefix) && one.name.find_first_not_of("$_0123456789", prefix.size()) == npos;
         });
}

// "own" of "own$4".
inline std::string_view without_number(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != npos && name[last] == '$' ? name.substr(0, last) : name;
}

inline bool is_unnamed(const symbol& variable) {
  return is_literal(variable) && starts_with(variable.name, "__unnamed_");
}

// A string, a table of the maths library, or the first value of a local aggregate.
inline bool has_name_of_literal(const symbol& variable) {
  const bool is_table = starts_with(variable.name, "__cudart_") || starts_with(variable.name, "__const_");
  return (is_literal(variable) && !is_unnamed(variable)) || (variable.binding == symbol_binding::local && is_table);
}

// The first value of a local aggregate, which some releases name after its function, with a number.
inline bool is_initial_value(const symbol& variable) {
  return starts_with(variable.name, "_Z") && without_number(variable.name) != variable.name;
}

// Whether the merge of groups may copy it. The grouping has already kept together all kernels that reach a temporary.
inline bool is_copyable(const symbol& variable) {
  return variable.kind == symbol_kind::shared || has_name_of_literal(variable) || is_unnamed(variable);
}

}  // namespace detail

JITWELD_END
