// What an input is and what it holds, from its headers. Nothing is unpacked until an entry is opened.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "jitweld/inspect/archive_reader.hpp"
#include "jitweld/inspect/cubin_reader.hpp"
#include "jitweld/inspect/decompress.hpp"
#include "jitweld/inspect/fatbin_reader.hpp"
#include "jitweld/inspect/object_reader.hpp"
#include "jitweld/inspect/ptx_header.hpp"

JITWELD_BEGIN
namespace detail {

// One translation unit. A link takes one of its entries.
struct alternatives {
  std::string name;  // "lib.a(member.o)"
  std::vector<entry> entries;
};

struct outline {
  code_kind kind = code_kind::ptx;
  std::vector<alternatives> units;
  std::vector<std::string> finished;  // the objects in it that were built without -rdc=true
};

// For binary kinds only: unset means text, or nothing known.
inline std::optional<code_kind> binary_kind_of(std::string_view data) {
  if (looks_like_elf(data)) return u16_at(data, 18) == elf_machine_cuda ? code_kind::cubin : code_kind::object;
  if (looks_like_fatbin(data)) return code_kind::fatbin;
  if (looks_like_archive(data)) return code_kind::archive;
  if (looks_like_ltoir(data)) return code_kind::ltoir;
  if (looks_like_coff(data)) return code_kind::object;
  return std::nullopt;
}

inline result<void> add_fatbins(const std::string& name, const bytes& content, outline& into) {
  result<std::vector<std::vector<entry>>> fatbins = read_fatbins(name, content);
  if (!fatbins) return fatbins.error();
  for (std::size_t i = 0; i < fatbins->size(); ++i) {
    if ((*fatbins)[i].empty()) continue;
    into.units.push_back({fatbins->size() == 1 ? name : cat({name, "[", i + 1, "]"}), std::move((*fatbins)[i])});
  }
  if (into.units.size() > limits::inputs) return too_many(name, "fatbins");
  return {};
}

inline result<void> add_object(const std::string& name, const bytes& content, outline& into) {
  const std::string_view data = content.view();
  const result<device_sections> found =
      looks_like_elf(data) ? read_elf_object(name, data) : read_coff_object(name, data);
  if (!found) return found.error();
  if (found->has_finished_code) into.finished.push_back(name);
  for (const std::string_view section : found->relocatable) {
    if (!looks_like_fatbin(section)) return broken(name, {"its device code section holds no fatbin"});
    const auto offset = static_cast<std::size_t>(section.data() - data.data());
    if (auto added = add_fatbins(name, content.slice(offset, section.size()), into); !added) return added;
  }
  return {};
}

inline result<void> add_bare(const std::string& name, const result<entry>& header, outline& into) {
  if (!header) return header.error();
  into.units.push_back({name, {*header}});
  return {};
}

inline result<void> add_content(const std::string& name, const bytes& content, bool in_archive, outline& into);

inline result<void> add_archive(const std::string& name, const bytes& content, outline& into) {
  const result<std::vector<archive_member>> members = read_archive(name, content);
  if (!members) return members.error();
  for (const archive_member& member : *members) {
    if (auto added = add_content(cat({name, "(", member.name, ")"}), member.content, true, into); !added) return added;
  }
  return {};
}

inline result<void> add_content(const std::string& name, const bytes& content, bool in_archive, outline& into) {
  const std::optional<code_kind> kind = binary_kind_of(content.view());
  if (kind == code_kind::cubin) return add_bare(name, read_cubin_header(name, content), into);
  if (kind == code_kind::ltoir) return add_bare(name, read_ltoir_header(name, content), into);
  if (kind == code_kind::fatbin) return add_fatbins(name, content, into);
  if (kind == code_kind::object) return add_object(name, content, into);
  if (kind == code_kind::archive) {
    if (!in_archive) return add_archive(name, content, into);
    return fail(error_kind::limit_exceeded,
                {name, " is an archive inside an archive. Give it as an input of its own."});
  }
  const result<bytes> text = decode_text(name, content);
  if (text && looks_like_ptx(text->view())) return add_bare(name, read_ptx_header(name, *text), into);
  if (in_archive) {
    // Archives also carry indexes, import stubs, and the host compiler's bitcode in place of objects.
    const bool is_named_as_code =
        ends_with(name, ".o)") || ends_with(name, ".obj)") || ends_with(name, "bin)") || ends_with(name, ".ptx)");
    if (!is_named_as_code || starts_with(content.view(), "BC\xC0\xDE")) return {};
    return broken(name, {"it is not an object"});
  }
  if (!text) return text.error();
  if (trim(text->view()).empty()) return broken(name, {content.empty() ? "it is empty" : "it is blank"});
  return fail(error_kind::bad_input,
              {name,
               " is not PTX (which begins with .version), a cubin, a fatbin, an object, an archive or LTO-IR. "
               "Check that it is whole; CUDA source needs the kind cuda_source or the extension .cu."});
}

inline result<outline> read_outline(const std::string& name, const bytes& content) {
  if (content.size() > limits::input_bytes) {
    return fail(error_kind::limit_exceeded,
                {name, " is larger than ", limits::input_bytes >> 20, " MiB, the limit for an input. Split it."});
  }
  outline found;
  found.kind = binary_kind_of(content.view()).value_or(code_kind::ptx);
  if (auto added = add_content(name, content, false, found); !added) return added.error();
  return found;
}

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
  const result<bytes> content =
      listed.packed == packing::none ? result<bytes>(listed.payload) : decompress(name, listed, with, budget);
  if (!content) return content.error();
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
    if (const auto known = opened_.find(&listed); known != opened_.end()) return known->second;
    result<entry> fresh = open_entry(name, listed, with_ == nullptr ? decompressors::installed() : *with_, budget_);
    if (fresh) opened_.emplace(&listed, *fresh);
    return fresh;
  }

 private:
  const decompressors* with_;  // null: the system's
  std::uint64_t budget_ = limits::unpacked_bytes;
  std::unordered_map<const entry*, entry> opened_;
};

}  // namespace detail

JITWELD_END
