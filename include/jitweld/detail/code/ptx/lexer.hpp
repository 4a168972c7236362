// The tokens of PTX.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

struct ptx_characters {
  enum : unsigned char { starts_name = 1, always_notable = 2 };
  bool in_word[256] = {};
  unsigned char notable[256] = {};  // what a character may be
  unsigned char allows[256] = {};   // what the character after it may be

  constexpr ptx_characters() {
    for (int c = 0; c < 256; ++c) {
      const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
      in_word[c] = is_letter || (c >= '0' && c <= '9');
      if (is_letter || c == '.') notable[c] = starts_name;
      if (c == '{' || c == '}' || c == '/' || c == '"' || c == '#') notable[c] = always_notable;
      allows[c] = in_word[c] || c == '.' || c == '%' ? always_notable : starts_name | always_notable;
    }
  }
};

inline constexpr ptx_characters ptx_table;

inline bool in_ptx_word(char c) { return ptx_table.in_word[static_cast<unsigned char>(c)]; }

// A token is a word with its leading `.` or `%`, a string, or one other character. The end is an empty token.
// Comments and preprocessor lines are skipped.
class ptx_lexer {
 public:
  explicit ptx_lexer(std::string_view text) : text_(text) {}

  std::string_view next() {
    gap_ = at_;
    skip_blanks();
    start_ = at_;
    if (at_ == text_.size()) return {};
    const char first = text_[at_++];
    if (first == '"') {
      while (at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n') ++at_;
      at_ = std::min(at_ + 1, text_.size());
    } else if (in_ptx_word(first) || first == '.' || first == '%') {
      skip_word();
      // Qualifiers such as .shared::cta
      while (first == '.' && at_ + 1 < text_.size() && text_[at_] == ':' && text_[at_ + 1] == ':') {
        at_ += 2;
        skip_word();
      }
    }
    return {text_.data() + start_, at_ - start_};
  }

  // Passes registers, numbers, punctuation and the qualifiers of opcodes, which are most of a function, at one
  // predictable branch a character. Call it after a token.
  void skip_operands() {
    const auto* text = reinterpret_cast<const unsigned char*>(text_.data());
    std::size_t at = at_;
    for (; at < text_.size(); ++at) {
      if ((ptx_table.notable[text[at]] & ptx_table.allows[text[at - 1]]) == 0) continue;
      const bool is_qualifier = at >= 2 && text[at - 1] == ':' && text[at - 2] == ':' && ptx_table.in_word[text[at]];
      if (!is_qualifier) break;
    }
    at_ = at;
  }

  std::string_view peek() const { return ptx_lexer(*this).next(); }
  bool accept(std::string_view token) {
    const bool found = peek() == token;
    if (found) next();
    return found;
  }

  // Offsets of the last token.
  std::size_t start() const { return start_; }
  std::size_t end() const { return at_; }
  // Whether the last token runs into a `.`, as an opcode does.
  bool before_dot() const { return at_ < text_.size() && text_[at_] == '.'; }
  // Whether the last token opens a statement, unlike an opcode's qualifier or a parameter's.
  bool begins_statement() const {
    const std::size_t earlier = gap_ == 0 ? npos : text_.find_last_not_of(" \t\n", gap_ - 1);
    return earlier == npos || text_[earlier] == ';' || text_[earlier] == '{' || text_[earlier] == '}';
  }

  // Whether the last token, an opcode, follows a guard such as @!%p1.
  bool is_guarded() const {
    std::size_t at = start_;
    while (at != 0 && static_cast<unsigned char>(text_[at - 1]) <= ' ') --at;
    while (at != 0 && (in_ptx_word(text_[at - 1]) || text_[at - 1] == '%' || text_[at - 1] == '!')) --at;
    return at != 0 && text_[at - 1] == '@';
  }

 private:
  void skip_word() {
    std::size_t at = at_;
    while (at < text_.size() && in_ptx_word(text_[at])) ++at;
    at_ = at;
  }

  void skip_blanks() {
    std::size_t at = at_;
    while (at < text_.size()) {
      const char c = text_[at];
      if (static_cast<unsigned char>(c) <= ' ') {
        ++at;
        continue;
      }
      if (c != '/' && c != '#') break;
      const char second = at + 1 < text_.size() ? text_[at + 1] : '\0';
      if (c == '#' || second == '/') {
        while (at < text_.size() && text_[at] != '\n' && text_[at] != '\r') ++at;
      } else if (second == '*') {
        const std::size_t close = text_.find("*/", at + 2);
        at = close == npos ? text_.size() : close + 2;
      } else {
        break;
      }
    }
    at_ = at;
  }

  std::string_view text_;
  std::size_t gap_ = 0;  // where the blanks and comments before the last token begin
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

inline bool is_ptx_name(std::string_view token) {
  return !token.empty() && !is_digit(token[0]) && (in_ptx_word(token[0]) || token[0] == '%');
}

}  // namespace detail

JITWELD_END
