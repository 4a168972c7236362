// Unpacking the entries of fatbins, within one budget.
#pragma once

#include <cstdint>
#include <string>

#include "jitweld/core/hash_table.hpp"
#include "jitweld/inspect/cubin_reader.hpp"
#include "jitweld/inspect/decompress.hpp"
#include "jitweld/inspect/ptx_header.hpp"

JITWELD_BEGIN
namespace detail {

// Unpacks a fatbin's entry and reads its own header. One that cannot be unpacked here stays packed.
inline result<entry> open_entry(const std::string& name, const entry& listed, const decompressors& with,
                                std::uint64_t& budget) {
  // The vendor reads LTO-IR from the fatbin, which also holds its options.
  if (listed.kind == code_kind::ltoir && listed.packed == packing::none) {
    entry kept = listed;
    kept.packed = packing::opaque;
    return kept;
  }
  if (listed.packed != packing::none && !with.can_unpack(listed.packed)) return listed;
  result<bytes> content =
      listed.packed == packing::none ? result<bytes>(listed.payload) : decompress(name, listed, with, budget);
  if (!content) return content.error();
  *content = content->slice(listed.part_offset, listed.part_size);
  if (listed.kind == code_kind::ltoir) return listed;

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

// Opens each entry once, within one budget. The entries must outlive it.
class entry_opener {
 public:
  explicit entry_opener(const decompressors* with = nullptr) : with_(with) {}

  result<entry> open(const std::string& name, const entry& listed) {
    if (listed.record.empty()) return listed;
    if (const entry* known = opened_.find(key_for(&listed))) return *known;
    result<entry> fresh = open_entry(name, listed, with_ == nullptr ? decompressors::installed() : *with_, budget_);
    if (fresh) opened_[key_for(&listed)] = *fresh;
    return fresh;
  }

 private:
  const decompressors* with_;  // null: the system's
  std::uint64_t budget_ = limits::unpacked_bytes;
  hash_map<entry> opened_;
};

}  // namespace detail
JITWELD_END
