// The first lines of PTX, and the changes that make its text safe for the vendor's tools.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/detail/code/formats/entry.hpp"
#include "jitweld/detail/code/formats/text_file.hpp"
#include "jitweld/detail/code/ptx/lexer.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_ptx(std::string_view text) { return ptx_lexer(text).next() == ".version"; }

// `text` is decoded, and looks like PTX.
inline result<entry> read_ptx_header(std::string_view name, const bytes& text) {
  ptx_lexer tokens(text.view());
  tokens.next();
  const std::string_view banner = text.view().substr(0, tokens.start());
  tokens.next();
  const auto version = leading_version(text.view().substr(tokens.start()), isa);
  tokens.next();
  std::optional<arch> target;
  if (tokens.accept(".target")) {
    do {
      const std::string_view word = tokens.next();
      if (!target) target = parse_arch(word);
    } while (tokens.accept(","));
  }
  if (!version || !target) {
    if (auto whole = check_no_nul(name, text.view()); !whole) return whole.error();
    return fail(error_kind::bad_input, {name,
                                        " does not begin as PTX must: '.version 8.0', then '.target sm_80'. "
                                        "Check that it is whole, and mend its first lines."});
  }
  entry header;
  header.target = *target;
  header.ptx_version = *version;
  header.producer = leading_version(after(banner, "Cuda compilation tools, release "), cuda).value_or(cuda_version{});
  header.payload = text;
  return header;
}

// Blanks preprocessor lines, and replaces what is not ASCII in comments and strings: nvJitLink refuses the first, and
// refuses or crashes on the second. A no-break space from a web page becomes a space.
inline result<void> make_ascii(std::string_view name, std::string& text) {
  ptx_lexer tokens(text);
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  for (std::size_t blank = 0;; blank = tokens.end()) {
    const std::string_view token = tokens.next();
    const bool is_string = starts_with(token, "\"");
    for (std::size_t at = blank; at < tokens.start();) {
      const std::string_view gap = std::string_view(text).substr(at, tokens.start() - at);
      std::size_t size = 1;
      if (gap[0] == '#' || starts_with(gap, "//")) size = before(gap, "\n").size();
      if (starts_with(gap, "/*")) size = std::min(before(gap.substr(2), "*/").size() + 4, gap.size());
      const bool is_directive = gap[0] == '#';
      if (is_directive && !starts_with(trim(gap.substr(1, size - 1)), "line") &&
          !leading_number(trim(gap.substr(1, size - 1)))) {
        return fail(error_kind::bad_input, {name, " has a preprocessor directive on line ", line_at(text, at),
                                            ", which ptxas does not run. Preprocess the file first."});
      }
      for (const std::size_t end = at + size; at < end; ++at) {
        if (is_directive || !is_ascii(text[at])) text[at] = is_directive ? ' ' : '?';
      }
    }
    if (token.empty()) return {};
    if (std::string_view(text).substr(tokens.start(), 2) == "\xC2\xA0") text[tokens.start()] = text[tokens.end()] = ' ';
    for (std::size_t at = tokens.start(); at < tokens.end(); ++at) {
      if (is_ascii(text[at])) continue;
      if (!is_string) {
        return fail(error_kind::bad_input, {name, " has a character that is not ASCII on line ", line_at(text, at),
                                            ", outside a comment. Retype it."});
      }
      text[at] = '?';
    }
  }
}

// The text as every vendor tool reads it as the caller meant it: owned, and followed by a NUL. Clean text is not
// copied.
inline result<bytes> clean_ptx(std::string_view name, const bytes& decoded) {
  const std::string_view given = decoded.view();
  if (auto whole = check_no_nul(name, given); !whole) return whole.error();
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at + 8 <= given.size(); at += 8) bits |= u64_at(given, at);
  for (std::size_t at = given.size() / 8 * 8; at < given.size(); ++at) bits |= u8_at(given, at);
  const bool is_plain = (bits & 0x8080808080808080) == 0 && !contains(given, "#");
  if (is_plain && is_c_string(decoded) && !contains(given, "\r")) return decoded;
  std::string text = with_unix_lines(given);
  if (auto mended = is_plain ? result<void>() : make_ascii(name, text); !mended) return mended.error();
  return bytes(std::move(text));
}

}  // namespace detail

JITWELD_END
