// Unpacking the entries of fatbins, within one budget.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>

#include "jitweld/detail/code/formats/cubin.hpp"
#include "jitweld/detail/code/formats/decompress.hpp"
#include "jitweld/detail/code/ptx/normalise.hpp"

JITWELD_BEGIN
namespace detail {

// Unpacks a fatbin's entry and reads its own header. One that cannot be unpacked here stays packed.
inline result<entry> open_entry(const std::string& name, const entry& listed, const decompressors& with) {
  // The vendor reads LTO-IR from the fatbin, which also holds its options.
  entry kept = listed;
  kept.memory = std::make_shared<entry_memory>();
  if (listed.kind == code_kind::ltoir && listed.packed == packing::none) kept.packed = packing::opaque;
  if (kept.packed != packing::none && !with.can_unpack(kept.packed)) return kept;
  result<bytes> content =
      listed.packed == packing::none ? result<bytes>(listed.payload) : decompress(name, listed, with);
  if (!content) return content.error();
  *content = content->slice(listed.part_offset, listed.part_size);
  if (listed.kind == code_kind::ltoir) return kept;

  if (listed.kind == code_kind::cubin) {
    if (!looks_like_elf(content->view())) return broken(name, {"its cubin entry is not a cubin"});
    result<entry> opened = read_cubin_header(name, *content);
    // Only the fatbin records the f suffix.
    if (opened && listed.target.suffix == arch_suffix::f) opened->target.suffix = arch_suffix::f;
    return opened;
  }
  const result<bytes> text = decode_text(name, *content);
  if (!text || !looks_like_ptx(text->view())) return broken(name, {"its PTX entry is not PTX"});
  return read_ptx_header(name, *text);
}

// Opens entries within one budget, which also counts those that an earlier link unpacked.
class entry_opener {
 public:
  explicit entry_opener(const decompressors* with = nullptr) : with_(with) {}

  result<entry> open(const std::string& name, const entry& listed) {
    if (listed.record.empty()) return listed;
    const bool is_compressed = listed.packed == packing::lz4 || listed.packed == packing::zstd;
    if (is_compressed && counted_.count(listed.memory) == 0) {
      if (auto fits = take_from_budget(name, listed, budget_); !fits) return fits.error();
      counted_.insert(listed.memory);
    }
    if (const std::shared_ptr<const entry> known = listed.memory->opened.get()) return *known;
    const decompressors with = with_ != nullptr ? *with_ : is_compressed ? decompressors::installed() : decompressors{};
    result<entry> fresh = open_entry(name, listed, with);
    if (!fresh || (is_compressed && !with.can_unpack(listed.packed))) return fresh;
    return *listed.memory->opened.set(share(std::move(*fresh)));
  }

 private:
  const decompressors* with_;  // null: the system's
  std::uint64_t budget_ = limits::unpacked_bytes;
  std::unordered_set<std::shared_ptr<entry_memory>> counted_;
};

}  // namespace detail
JITWELD_END
