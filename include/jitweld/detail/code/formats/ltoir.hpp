// The header of LTO-IR. Its payload is opaque and has no length, so only some damage shows.
#pragma once

#include <cstdint>
#include <string_view>

#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/code/formats/entry.hpp"
#include "jitweld/detail/releases/tables.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_ltoir(std::string_view data) { return starts_with(data, "\xED\x43\x4E\x7F"); }

inline result<entry> read_ltoir_header(std::string_view name, const bytes& content) {
  const std::string_view data = content.view();
  const std::uint16_t fields = u16_at(data, 12);
  const std::uint32_t payload = u32_at(data, 20);
  if (fields < 24 || payload < fields || !fits(data, payload, 64))
    return broken(name, {"its LTO-IR header is not whole"});

  entry header;
  header.kind = code_kind::ltoir;
  header.producer = ltoir_producer(u8_at(data, 5), u8_at(data, 7));
  header.payload = content;
  bool compressed = false;
  for (std::uint64_t at = fields; at + 4 <= payload && u16_at(data, at) != 0; at += 4) {
    const std::uint16_t tag = u16_at(data, at);
    const std::uint16_t value = u16_at(data, at + 2);
    if (tag == 0x01) header.target.number = value / 10;
    if (tag == 0x20 && value == 1) header.target.suffix = arch_suffix::a;
    if (tag == 0x63) compressed = value != 0;
    if (value == 0xFFFF) at += 4;  // a 32-bit value follows
  }
  if (header.target.number == 0) return broken(name, {"its LTO-IR header names no architecture"});
  // The payload is whole 32-bit words that look random. nvJitLink 12 ends the process on a zeroed tail.
  if (!compressed && (data.size() - payload) % 4 != 0) return broken(name, {"its LTO-IR ends inside a word"});
  if (u64_at(data, data.size() - 8) == 0) return broken(name, {"its LTO-IR ends in zeros"});
  return header;
}

}  // namespace detail

JITWELD_END
