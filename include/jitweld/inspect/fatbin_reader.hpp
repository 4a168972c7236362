// Fatbins: lists of alternatives for one translation unit. The layout is observed, not documented.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/core/limits.hpp"
#include "jitweld/inspect/ltoir_reader.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_fatbin(std::string_view data) { return u32_at(data, 0) == 0xBA55ED50; }

inline result<vector<entry>> read_fatbin_entries(std::string_view name, const bytes& body) {
  const std::string_view data = body.view();
  vector<entry> entries;
  for (std::uint64_t at = 0; at < data.size();) {
    const std::uint16_t kind = u16_at(data, at);
    const std::uint32_t header = u32_at(data, at + 4);
    const std::uint64_t padded = u64_at(data, at + 8);
    const std::uint32_t packed_size = u32_at(data, at + 16);
    const std::uint64_t flags = u64_at(data, at + 40);
    if (kind == 0 || header < 48 || !fits(data, at, header) || !fits(data, at + header, padded) ||
        packed_size > padded) {
      return broken(name, {"the fatbin entry at offset ", at + 16, " is invalid"});
    }
    entry one;
    one.kind = kind == 1 ? code_kind::ptx : kind == 2 ? code_kind::cubin : code_kind::ltoir;
    one.target.number = static_cast<int>(u32_at(data, at + 28) & 0xFFFF);
    if ((flags & 0x100000) != 0) one.target.suffix = arch_suffix::a;
    if ((flags & 0x200000) != 0) one.target.suffix = arch_suffix::f;
    if (kind == 1) one.ptx_version = isa(u8_at(data, at + 26), u8_at(data, at + 24));
    if (kind == 8) one.producer = ltoir_producer(u16_at(data, at + 24), 0);
    if ((flags & 0x2000) != 0) one.packed = packing::lz4;
    if ((flags & 0x8000) != 0) one.packed = packing::zstd;
    if ((flags & 0x11000) != 0) one.packed = packing::opaque;
    one.payload = body.slice(at + header, one.packed == packing::none ? padded : packed_size);
    one.unpacked_size = header >= 64 ? u64_at(data, at + 56) : 0;
    one.record = body.slice(at, header + padded);
    if (one.packed == packing::opaque && u64_at(one.payload.view(), one.payload.size() - 8) == 0) {
      return broken(name, {"the fatbin entry at offset ", at + 16, " ends in zeros"});
    }
    // Other kinds, such as indexes, are not code that a linker takes.
    if (kind == 1 || kind == 2 || kind == 8) entries.push_back(std::move(one));
    if (entries.size() > limits::inputs) return too_many(name, "fatbin entries");
    at += header + padded;
  }
  return entries;
}

// One or more fatbins back to back, as `ld -r` leaves them, with zeros between.
inline result<vector<vector<entry>>> read_fatbins(std::string_view name, const bytes& content) {
  const std::string_view data = content.view();
  vector<vector<entry>> fatbins;
  for (std::size_t at = data.find_first_not_of('\0'); at != npos; at = data.find_first_not_of('\0', at)) {
    const std::uint16_t header = u16_at(data, at + 6);
    const std::uint64_t size = u64_at(data, at + 8);
    if (!looks_like_fatbin(data.substr(at)) || header < 16 || !fits(data, at, header)) {
      return broken(name, {"there is no whole fatbin header at offset ", at});
    }
    if (!fits(data, at + header, size)) {
      return broken(name, {"its fatbin needs ", size, " bytes, and ", data.size() - at - header, " are there"});
    }
    result<vector<entry>> entries = read_fatbin_entries(name, content.slice(at + header, size));
    if (!entries) return entries.error();
    fatbins.push_back(std::move(*entries));
    if (fatbins.size() > limits::inputs) return too_many(name, "fatbins");
    at += header + size;
  }
  return fatbins;
}

// A fatbin of this entry alone, so that the vendor reads what we chose and nothing else.
inline bytes fatbin_of(const entry& one) {
  const std::uint64_t header[] = {0x00100001BA55ED50, one.record.size()};
  return std::string(reinterpret_cast<const char*>(header), sizeof header).append(one.record.view());
}

}  // namespace detail

JITWELD_END
