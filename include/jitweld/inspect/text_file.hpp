// Text as people save it, made into the text that the vendor's tools take. Line numbers are kept.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/core/binary.hpp"
#include "jitweld/core/bytes.hpp"
#include "jitweld/core/result.hpp"

JITWELD_BEGIN
namespace detail {

inline void append_utf8(std::string& out, std::uint32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr std::uint32_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(leads[more] | point >> (6 * more));
  for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) out += static_cast<char>(0x80 | (point >> shift & 0x3F));
}

inline std::string from_utf16(std::string_view text, bool big_endian) {
  const auto unit_at = [text, big_endian](std::size_t at) -> std::uint32_t {
    const std::uint32_t unit = u16_at(text, at);
    return big_endian ? (unit >> 8 | (unit & 0xFF) << 8) : unit;
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < text.size(); at += 2) {
    std::uint32_t point = unit_at(at);
    if (point >> 10 == 0x36 && unit_at(at + 2) >> 10 == 0x37) {
      point = 0x10000 + ((point & 0x3FF) << 10) + (unit_at(at += 2) & 0x3FF);
    }
    append_utf8(out, point);
  }
  return out;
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
