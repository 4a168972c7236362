// One piece of device code, bare or from a container, as far as its header tells.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "jitweld/core/bytes.hpp"
#include "jitweld/core/error.hpp"
#include "jitweld/core/kind.hpp"

JITWELD_BEGIN
namespace detail {

enum class packing : unsigned char { none, lz4, zstd, opaque };

struct entry {
  code_kind kind = code_kind::ptx;  // ptx, cubin or ltoir
  arch target;
  cuda_version producer{};  // zero when it does not say
  ptx_isa ptx_version{};
  bool relocatable = true;
  bytes payload;
  packing packed = packing::none;
  std::uint64_t unpacked_size = 0;
  bytes record;  // of a fatbin entry: its header and payload
  // Of an entry that is compressed together with others: its part of the unpacked payload.
  std::uint64_t part_offset = 0;
  std::uint64_t part_size = UINT64_MAX;
  std::string compile_flags;  // of LTO-IR, where they are recorded
};

inline error broken(std::string_view name, std::initializer_list<text_piece> cause) {
  return fail(error_kind::bad_input, {name, " is cut short or damaged: ", cat(cause),
                                      ". Build or copy it again, or delete it from its cache."});
}

}  // namespace detail

JITWELD_END
