// The types in the declarations of PTX. A function that returns bool gives false for text that it does not understand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/ptx/lexer.hpp"

JITWELD_BEGIN
namespace detail {

// The type and shape of a variable or parameter.
struct ptx_type {
  std::uint64_t element = 0;  // bytes
  std::uint64_t count = 1;
  std::uint64_t alignment = 0;  // 0 if none is given
  unsigned dimensions = 0;
  bool is_float = false;
  bool is_opaque = false;
};

inline bool skip_parentheses(ptx_lexer& tokens) {
  std::size_t depth = 0;
  do {
    const std::string_view token = tokens.next();
    if (token.empty() || token == ";" || (depth == 0 && token != "(")) return false;
    if (token == "(") ++depth;
    if (token == ")") --depth;
  } while (depth != 0);
  return true;
}

inline std::uint64_t ptx_number(std::string_view token) {
  if (token.size() > 1 && token[0] == '0') return std::strtoull(std::string(token).c_str(), nullptr, 0);
  return leading_number(token).value_or(0);
}

// Reads the qualifiers, and returns the name that follows them.
inline std::string_view read_type_and_name(ptx_lexer& tokens, ptx_type& type) {
  std::uint64_t lanes = 1;
  std::string_view word = tokens.next();
  for (; starts_with(word, "."); word = tokens.next()) {
    const std::uint64_t bits = leading_number(word.substr(std::min<std::size_t>(2, word.size()))).value_or(0);
    if (word == ".align") {
      const std::string_view number = tokens.next();
      if (!leading_number(number)) return {};
      type.alignment = ptx_number(number);
    } else if (word == ".attribute") {
      if (!skip_parentheses(tokens)) return {};
    } else if (ends_with(word, "ref")) {
      type.is_opaque = true;
    } else if (bits != 0 && word[1] == 'v') {
      lanes = bits;
    } else if (bits != 0) {
      type.element = bits / (ends_with(word, "x2") ? 4 : 8);
      type.is_float = word[1] == 'f';
    }
  }
  type.element *= lanes;
  type.is_float = type.is_float && lanes == 1;
  return is_ptx_name(word) ? word : std::string_view{};
}

inline bool read_dimensions(ptx_lexer& tokens, ptx_type& type) {
  type.count = 1;
  while (tokens.accept("[")) {
    ++type.dimensions;
    if (tokens.peek() == ";") return false;
    type.count *= tokens.peek() == "]" ? 0 : ptx_number(tokens.next());
    if (tokens.next() != "]") return false;
  }
  return true;
}

struct ptx_parameters {
  std::string letters;  // the vendor's; `?` for a type whose letter is not known
  std::vector<std::string_view> names;
};

// Appends a list in parentheses, if one comes next.
inline bool read_parameters(ptx_lexer& tokens, ptx_parameters& all) {
  if (!tokens.accept("(") || tokens.accept(")")) return true;
  do {
    ptx_type type;
    if (all.names.emplace_back(read_type_and_name(tokens, type)).empty() || !read_dimensions(tokens, type))
      return false;
    if (type.element == 4 || type.element == 8) {
      all.letters += type.element == 4 ? (type.is_float ? 'f' : 'i') : (type.is_float ? 'd' : 'l');
    } else {
      all.letters += type.element == 1 ? 'b' : type.element == 2 ? 'h' : type.element == 16 ? 'x' : '?';
    }
    if (type.dimensions != 0) all.letters += std::to_string(type.count);
  } while (tokens.accept(","));
  return tokens.next() == ")";
}

}  // namespace detail
JITWELD_END
