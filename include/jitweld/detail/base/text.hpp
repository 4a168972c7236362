// Building and taking apart strings, without iostreams.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/detail/base/ranges.hpp"

JITWELD_BEGIN
namespace detail {

// One argument of cat(). It views strings, so it must not outlive the call. It has no destructor, which would add
// clean-up code to every message.
class text_piece {
 public:
  text_piece(const char* text) : view_(text) {}
  text_piece(std::string_view text) : view_(text) {}
  text_piece(const std::string& text) : view_(text) {}
  // A target or a version.
  template <class Value,
            std::enable_if_t<std::is_same_v<decltype(to_string(std::declval<Value>())), std::string>, int> = 0>
  text_piece(Value value) {
    keep(to_string(value));
  }
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer> && !std::is_same_v<Integer, char>, int> = 0>
  text_piece(Integer number) {
    keep(std::to_string(number));
  }

  std::string_view view() const { return kept_ == 0 ? view_ : std::string_view(digits_, kept_); }

 private:
  void keep(const std::string& text) { kept_ = text.copy(digits_, sizeof digits_); }

  std::string_view view_;
  char digits_[24] = {};
  std::size_t kept_ = 0;
};

inline std::string cat(std::initializer_list<text_piece> pieces) {
  std::string text;
  for (const text_piece& piece : pieces) text += piece.view();
  return text;
}

inline constexpr std::size_t npos = std::string_view::npos;

constexpr bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}
constexpr bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}
constexpr bool contains(std::string_view text, std::string_view part) { return text.find(part) != npos; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// As an identifier of its own.
constexpr bool has_word(std::string_view text, std::string_view word) {
  const auto is_in_word = [text](std::size_t at) {
    return at < text.size() &&
           (is_digit(text[at]) || text[at] == '_' || ((text[at] | 0x20) >= 'a' && (text[at] | 0x20) <= 'z'));
  };
  for (std::size_t at = text.find(word); at != npos; at = text.find(word, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + word.size())) return true;
  }
  return false;
}

inline bool is_listed(const std::vector<std::string>& list, std::string_view text) {
  return any_of(list, [text](std::string_view one) { return one == text; });
}
template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

inline void add_once(std::vector<std::string>& list, std::string_view text) {
  if (!is_listed(list, text)) list.emplace_back(text);
}

inline void add_if(std::vector<std::string>& list, bool condition, std::string_view text) {
  if (condition) list.emplace_back(text);
}

constexpr std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first == npos ? std::string_view{} : text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

// What follows the first `marker`; empty without one.
constexpr std::string_view after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == npos ? std::string_view{} : text.substr(at + marker.size());
}
constexpr std::string_view before(std::string_view text, std::string_view marker) {
  return text.substr(0, text.find(marker));
}

// The non-empty parts.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find(separator), text.size());
    if (size != 0) parts.push_back(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return parts;
}

inline std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text += cat({i == 0 ? "" : separator, parts[i]});
  return text;
}

inline std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string out;
  for (std::size_t at = text.find(from); at != npos && !from.empty(); at = text.find(from)) {
    out.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return out.append(text);
}

// Of ASCII letters only.
inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

// The decimal number that `text` starts with.
constexpr std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::size_t digits = 0;
  for (; digits < text.size() && is_digit(text[digits]); ++digits) {
    if (digits == 18) return std::nullopt;
    number = number * 10 + static_cast<std::uint64_t>(text[digits] - '0');
  }
  if (digits == 0) return std::nullopt;
  return number;
}

// The "major.minor" that `text` starts with, made into a version by cuda() or isa().
template <class Version>
constexpr std::optional<Version> leading_version(std::string_view text, Version (*make)(int, int)) {
  const std::size_t dot = text.find_first_not_of("0123456789");
  if (dot == npos || text[dot] != '.') return std::nullopt;
  const auto major = leading_number(text);
  const auto minor = leading_number(text.substr(dot + 1));
  if (!major || !minor || *major > 99 || *minor > 99) return std::nullopt;
  return make(static_cast<int>(*major), static_cast<int>(*minor));
}

inline std::string hex(std::uint64_t number) {
  std::string text(16, '0');
  for (std::size_t i = 16; i-- > 0; number >>= 4) text[i] = "0123456789abcdef"[number & 15];
  return text;
}

}  // namespace detail

JITWELD_END
