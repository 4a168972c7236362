// One piece of device code, bare or from a container, as far as its header tells.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/error.hpp"
#include "jitweld/api/core/kind.hpp"
#include "jitweld/api/core/version.hpp"
#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/base/lazy.hpp"

JITWELD_BEGIN
namespace detail {

enum class packing : unsigned char { none, lz4, zstd, opaque };

struct entry;
struct export_list;
struct lto_listing;
struct lowered_ltoir;
struct ptx_module;
struct symbol_table;

// What was worked out about an entry. It lasts as long as the input, so that no later link does it again.
struct entry_memory {
  lazy<entry> opened;
  lazy<std::uint64_t> digest;
  lazy<ptx_module> ptx;
  lazy<symbol_table> cubin_symbols;
  lazy<export_list> exports;
  lazy<lto_listing> listing;
  lazy<lowered_ltoir> lowered;
};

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
  std::string compile_flags;             // of LTO-IR, where they are recorded
  std::string flags_for_driver;          // of PTX in a fatbin: for the driver's ptxas; nvJitLink ignores them
  std::vector<std::string> ptxas_flags;  // of PTX that jitweld has made
  std::shared_ptr<entry_memory> memory = std::make_shared<entry_memory>();  // copies share it
};

inline std::uint64_t digest_of(const entry& one) {
  const std::shared_ptr<const std::uint64_t> known = one.memory->digest.get();
  return *(known ? known : one.memory->digest.set(share(hash(one.payload.view()))));
}

inline error broken(std::string_view name, std::initializer_list<text_piece> cause) {
  return fail(error_kind::bad_input, {name, " is cut short or damaged: ", cat(cause),
                                      ". Build or copy it again, or delete it from its cache."});
}

}  // namespace detail

JITWELD_END
