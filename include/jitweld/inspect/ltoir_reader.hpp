// The header of LTO-IR. Its payload is opaque and has no length, so only some damage shows.
#pragma once

#include <cstdint>
#include <string_view>

#include "jitweld/core/binary.hpp"
#include "jitweld/core/result.hpp"
#include "jitweld/inspect/entry.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_ltoir(std::string_view data) { return starts_with(data, "\xED\x43\x4E\x7F"); }

// The oldest release that can have written these minor versions; an IR version of 0 is unknown.
// It never overstates, so that no good input is refused: the vendor reports the rest cleanly.
constexpr cuda_version ltoir_producer(unsigned container, unsigned ir) {
  struct row {
    unsigned container;
    unsigned ir;
    cuda_version release;
  };
  constexpr row rows[] = {{57, 51, cuda(12, 0)}, {59, 58, cuda(12, 2)}, {61, 71, cuda(12, 4)}, {62, 84, cuda(12, 6)},
                          {64, 89, cuda(12, 8)}, {64, 93, cuda(12, 9)}, {65, 98, cuda(13, 0)}, {66, 114, cuda(13, 2)}};
  cuda_version release = cuda(11, 8);
  unsigned last_container = 0;
  for (const row& known : rows) {
    // Without the IR version, container 66 may also be the unmeasured 13.1.
    const bool reached = ir != 0 ? ir >= known.ir : container >= known.container && known.container != last_container;
    if (reached) release = ir == 0 && known.container == 66 ? cuda(13, 1) : known.release;
    last_container = known.container;
  }
  return release;
}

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
