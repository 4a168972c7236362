// Text as people save it, made into the text that the vendor's tools take. Line numbers are kept.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/base/binary.hpp"

JITWELD_BEGIN
namespace detail {

// A surrogate that has lost its partner becomes a question mark.
inline std::string from_utf16(std::string_view text, bool big_endian) {
  std::u16string units(text.size() / 2, u'\0');
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>(u8_at(text, 2 * i + (big_endian ? 0 : 1)) << 8 |
                                     u8_at(text, 2 * i + (big_endian ? 1 : 0)));
  }
  const auto is_surrogate = [&units](std::size_t i, unsigned half) {
    return i < units.size() && units[i] >> 10 == half;
  };
  constexpr unsigned high = 0x36;
  constexpr unsigned low = 0x37;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (is_surrogate(i, high) ? !is_surrogate(i + 1, low) : is_surrogate(i, low) && !is_surrogate(i - 1, high))
      units[i] = u'?';
  }
  const auto utf8 = std::filesystem::path(units).u8string();
  return {utf8.begin(), utf8.end()};
}

// UTF-8 without a byte order mark or trailing NULs. Copies only UTF-16.
inline result<bytes> decode_text(std::string_view name, bytes text) {
  const std::string_view raw = text.view();
  if (starts_with(raw, {"\xFF\xFE\0\0", 4}) || starts_with(raw, {"\0\0\xFE\xFF", 4})) {
    return fail(error_kind::bad_input, {name, " is UTF-32 text. Save it as UTF-8."});
  }
  const auto ascii_units = [raw](std::size_t low) {
    return raw.size() >= 8 && raw[low] != 0 && raw[low + 2] != 0 && raw[1 - low] == 0 && raw[3 - low] == 0;
  };
  if (starts_with(raw, "\xFF\xFE") || ascii_units(0)) {
    text = from_utf16(raw, false);
  } else if (starts_with(raw, "\xFE\xFF") || ascii_units(1)) {
    text = from_utf16(raw, true);
  }
  while (starts_with(text.view(), "\xEF\xBB\xBF")) text = text.slice(3, npos);
  // 0x1A is the end-of-file mark of old Windows tools.
  return text.slice(0, text.view().find_last_not_of(std::string_view("\0\x1A", 2)) + 1);
}

inline unsigned line_at(std::string_view text, std::size_t offset) {
  text = text.substr(0, offset);
  return static_cast<unsigned>(std::count(text.begin(), text.end(), '\n')) + 1;
}

// The vendor's tools stop at a NUL and drop the rest without a word.
inline result<void> check_no_nul(std::string_view name, std::string_view text) {
  const std::size_t at = text.find('\0');
  if (at == npos) return {};
  return fail(error_kind::bad_input, {name, " has a NUL byte at offset ", at, " (line ", line_at(text, at),
                                      "). Remove it, or give the right size of the text."});
}

// Line ends become LF, whether they were CRLF or a lone CR.
inline std::string with_unix_lines(std::string_view text) {
  return contains(text, "\r") ? replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n") : std::string(text);
}

}  // namespace detail

JITWELD_END
