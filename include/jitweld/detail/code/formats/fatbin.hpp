// Fatbins: lists of alternatives for one translation unit. The layout is observed, not documented.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/limits.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/code/formats/entry.hpp"
#include "jitweld/detail/releases/tables.hpp"

JITWELD_BEGIN
namespace detail {

inline bool looks_like_fatbin(std::string_view data) { return u32_at(data, 0) == 0xBA55ED50; }

struct fatbin_content {
  std::vector<entry> entries;
  bool has_tile_ir = false;  // Tile code is compiled as a whole program, and no linker takes it
};

// The header of an entry, or of a member of a group.
class fatbin_header {
 public:
  enum class kind : std::uint16_t {
    invalid = 0,
    ptx = 1,
    cubin = 2,
    ltoir = 8,
    relocatable_ptx = 0x40,
    tile_ir = 0x80,
    group = 0x100
  };
  static constexpr std::uint64_t fixed_size = 64;

  explicit fatbin_header(std::string_view data) : data_(data) {}

  kind type() const { return kind{u16_at(data_, 0)}; }
  std::uint32_t size() const { return u32_at(data_, 4); }  // of a member: its offset in the unpacked group
  std::uint64_t padded_size() const { return u64_at(data_, 8); }
  std::uint32_t packed_size() const { return u32_at(data_, 16); }
  std::uint32_t extra_offset() const { return u32_at(data_, 20); }  // of its flags, or of a group's table
  std::uint64_t unpacked_size() const { return size() >= fixed_size ? u64_at(data_, 56) : 0; }

  packing packed() const {
    if (has_flag(0x11000)) return packing::opaque;
    return has_flag(0x8000) ? packing::zstd : has_flag(0x2000) ? packing::lz4 : packing::none;
  }

  std::string_view compile_flags() const {
    const std::uint32_t at = u32_at(data_, extra_offset());
    const std::uint32_t length = u32_at(data_, extra_offset() + std::uint64_t{4});
    return extra_offset() != 0 && fits(data_, at, length) ? data_.substr(at, length) : std::string_view{};
  }

  // A member's name and flags follow its header, each with a NUL.
  std::uint64_t member_size() const {
    const auto end_of_text = [this](std::uint64_t at) {
      return std::uint64_t{u32_at(data_, at)} + u32_at(data_, at + 4) + 1;
    };
    return round_up(std::max({fixed_size, end_of_text(32), extra_offset() == 0 ? 0 : end_of_text(extra_offset())}), 8);
  }

  // False unless it is code that a linker takes.
  bool describe(entry& one) const {
    if (type() == kind::ptx || type() == kind::relocatable_ptx) {
      one.kind = code_kind::ptx;
      one.ptx_version = isa(u8_at(data_, 26), u8_at(data_, 24));
      one.flags_for_driver = compile_flags();
    } else if (type() == kind::cubin) {
      one.kind = code_kind::cubin;
    } else if (type() == kind::ltoir) {
      one.kind = code_kind::ltoir;
      one.producer = ltoir_producer(u16_at(data_, 24), 0);
      one.compile_flags = compile_flags();
    } else {
      return false;
    }
    one.target = sm(u16_at(data_, 28), has_flag(0x200000)   ? arch_suffix::f
                                       : has_flag(0x100000) ? arch_suffix::a
                                                            : arch_suffix::none);
    return true;
  }

 private:
  bool has_flag(std::uint64_t bits) const { return (u64_at(data_, 40) & bits) != 0; }

  std::string_view data_;
};

// `stored` has the entry's payload and packing.
inline result<void> add_fatbin_entry(std::string_view name, const fatbin_header& header, entry stored,
                                     fatbin_content& into) {
  if (header.type() == fatbin_header::kind::tile_ir) {
    into.has_tile_ir = true;
  } else if (header.describe(stored)) {
    into.entries.push_back(std::move(stored));
  } else {
    const std::string digits = hex(static_cast<std::uint64_t>(header.type()));
    return fail(error_kind::bad_input,
                {name, " has a fatbin entry of the unknown kind 0x",
                 digits.substr(std::min<std::size_t>(digits.find_first_not_of('0'), 15)),
                 ", whose code would be lost. If a newer toolkit made it, update jitweld, or give the code as PTX or a "
                 "cubin; otherwise it is damaged."});
  }
  if (into.entries.size() > limits::inputs) return too_many(name, "fatbin entries");
  return {};
}

// The entries that `nvcc --concat` compresses together.
inline result<void> add_fatbin_group(std::string_view name, const entry& group, fatbin_content& into) {
  const fatbin_header header(group.record.view());
  const std::string_view table = group.record.slice(0, header.size()).slice(header.extra_offset(), npos).view();
  const std::uint64_t whole = group.packed == packing::none ? group.payload.size() : group.unpacked_size;
  if (u32_at(table, 0) == 0) return broken(name, {"a group of fatbin entries has no members"});
  std::uint64_t at = 8;
  for (std::uint32_t left = u32_at(table, 0); left != 0; --left) {
    const fatbin_header member(fits(table, at, fatbin_header::fixed_size) ? table.substr(at) : std::string_view{});
    if (member.padded_size() == 0 || member.size() > whole || member.padded_size() > whole - member.size()) {
      return broken(name, {"a group of fatbin entries has an invalid member"});
    }
    entry one = group;
    one.memory = std::make_shared<entry_memory>();
    one.part_offset = member.size();
    one.part_size = member.padded_size();
    if (auto added = add_fatbin_entry(name, member, std::move(one), into); !added) return added;
    at += member.member_size();
  }
  return {};
}

inline result<fatbin_content> read_fatbin_entries(std::string_view name, const bytes& body) {
  const std::string_view data = body.view();
  fatbin_content content;
  for (std::uint64_t at = 0; at < data.size();) {
    const fatbin_header header(data.substr(at));
    const std::uint64_t payload = at + header.size();
    if (header.type() == fatbin_header::kind::invalid || header.size() < 48 || !fits(data, at, header.size()) ||
        !fits(data, payload, header.padded_size()) || header.packed_size() > header.padded_size()) {
      return broken(name, {"the fatbin entry at offset ", at + 16, " is invalid"});
    }
    entry one;
    one.packed = header.packed();
    one.payload = body.slice(payload, one.packed == packing::none ? header.padded_size() : header.packed_size());
    one.unpacked_size = header.unpacked_size();
    one.record = body.slice(at, header.size() + header.padded_size());
    if (one.packed == packing::opaque && u64_at(one.payload.view(), one.payload.size() - 8) == 0) {
      return broken(name, {"the fatbin entry at offset ", at + 16, " ends in zeros"});
    }
    at += one.record.size();
    const result<void> added = header.type() == fatbin_header::kind::group
                                   ? add_fatbin_group(name, one, content)
                                   : add_fatbin_entry(name, header, std::move(one), content);
    if (!added) return added.error();
  }
  return content;
}

// One or more fatbins back to back, as `ld -r` leaves them, with zeros between.
inline result<std::vector<fatbin_content>> read_fatbins(std::string_view name, const bytes& content) {
  const std::string_view data = content.view();
  std::vector<fatbin_content> fatbins;
  for (std::size_t at = data.find_first_not_of('\0'); at != npos; at = data.find_first_not_of('\0', at)) {
    const std::uint16_t header = u16_at(data, at + 6);
    const std::uint64_t size = u64_at(data, at + 8);
    if (!looks_like_fatbin(data.substr(at)) || header < 16 || !fits(data, at, header)) {
      return broken(name, {"there is no whole fatbin header at offset ", at});
    }
    if (!fits(data, at + header, size)) {
      return broken(name, {"its fatbin needs ", size, " bytes, and ", data.size() - at - header, " are there"});
    }
    result<fatbin_content> entries = read_fatbin_entries(name, content.slice(at + header, size));
    if (!entries) return entries.error();
    fatbins.push_back(std::move(*entries));
    if (fatbins.size() > limits::inputs) return too_many(name, "fatbins");
    at += header + size;
  }
  return fatbins;
}

// `records` are whole entries, back to back.
inline bytes fatbin_of_records(std::string_view records) {
  const std::uint64_t header[] = {0x00100001BA55ED50, records.size()};
  return std::string(reinterpret_cast<const char*>(header), sizeof header).append(records);
}

// A fatbin of this entry alone, so that the vendor reads what we chose and nothing else.
inline bytes fatbin_of(const entry& one) { return fatbin_of_records(one.record.view()); }

}  // namespace detail

JITWELD_END
