// The tokens of PTX.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "jitweld/core/text.hpp"

JITWELD_BEGIN
namespace detail {

struct ptx_characters {
  bool in_word[256] = {};

  constexpr ptx_characters() {
    for (int c = 0; c < 256; ++c) {
      in_word[c] = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
    }
  }
};

inline bool in_ptx_word(char c) {
  static constexpr ptx_characters table;
  return table.in_word[static_cast<unsigned char>(c)];
}

// A token is a word with its leading `.` or `%`, a string, or one other character. The end is an empty token.
// Comments and preprocessor lines are skipped.
class ptx_lexer {
 public:
  explicit ptx_lexer(std::string_view text) : text_(text) {}

  std::string_view next() {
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
  std::string_view rest() const { return text_.substr(at_); }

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
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

inline bool is_ptx_name(std::string_view token) {
  return !token.empty() && !is_digit(token[0]) && (in_ptx_word(token[0]) || token[0] == '%');
}

}  // namespace detail

JITWELD_END
