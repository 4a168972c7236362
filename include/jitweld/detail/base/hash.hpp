// XXH64. Stored files and cache entries depend on its values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

inline std::uint64_t hash(std::string_view data, std::uint64_t seed = 0) {
  using u64 = std::uint64_t;
  constexpr u64 p1 = 0x9E3779B185EBCA87;
  constexpr u64 p2 = 0xC2B2AE3D27D4EB4F;
  constexpr u64 p3 = 0x165667B19E3779F9;
  constexpr u64 p4 = 0x85EBCA77C2B2AE63;
  constexpr u64 p5 = 0x27D4EB2F165667C5;
  const auto rotate = [](u64 x, int by) { return x << by | x >> (64 - by); };
  const auto absorb = [rotate](u64 lane, u64 word) { return rotate(lane + word * p2, 31) * p1; };

  std::size_t at = 0;
  u64 h = seed + p5;
  if (data.size() >= 32) {
    u64 a = seed + p1 + p2;
    u64 b = seed + p2;
    u64 c = seed;
    u64 d = seed - p1;
    for (; data.size() - at >= 32; at += 32) {
      u64 words[4];
      std::memcpy(words, data.data() + at, sizeof words);
      a = absorb(a, words[0]);
      b = absorb(b, words[1]);
      c = absorb(c, words[2]);
      d = absorb(d, words[3]);
    }
    h = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
    const u64 lanes[] = {a, b, c, d};
    for (const u64 lane : lanes) h = (h ^ absorb(0, lane)) * p1 + p4;
  }
  h += data.size();
  for (; data.size() - at >= 8; at += 8) h = rotate(h ^ absorb(0, u64_at(data, at)), 27) * p1 + p4;
  for (; data.size() - at >= 4; at += 4) h = rotate(h ^ u32_at(data, at) * p1, 23) * p2 + p3;
  for (; at < data.size(); ++at) h = rotate(h ^ u8_at(data, at) * p5, 11) * p1;
  h = (h ^ h >> 33) * p2;
  h = (h ^ h >> 29) * p3;
  return h ^ h >> 32;
}

// 128 bits as text, for where a digest stands in for the content and a collision would go unseen.
inline std::string wide_digest(std::string_view content) { return hex(hash(content)) + hex(hash(content, 1)); }

}  // namespace detail

JITWELD_END
