// What an input is and what it holds, from its headers. Nothing is unpacked until an entry is opened.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/input.hpp"
#include "jitweld/detail/code/formats/archive.hpp"
#include "jitweld/detail/code/formats/coff.hpp"
#include "jitweld/detail/code/formats/cubin.hpp"
#include "jitweld/detail/code/formats/fatbin.hpp"
#include "jitweld/detail/code/formats/ltoir.hpp"
#include "jitweld/detail/code/ptx/normalise.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

// One translation unit. A link takes one of its entries.
struct translation_unit {
  std::string name;  // "lib.a(member.o)"
  std::vector<entry> entries;
};

// Code in a host object that no linker takes.
struct non_relocatable_code : translation_unit {
  bool is_device_linked = false;  // made from relocatable code, which may be among the inputs
  bool is_tile = false;
};

struct outline {
  std::string name;
  code_kind kind = code_kind::ptx;
  std::vector<translation_unit> units;
  std::vector<non_relocatable_code> non_relocatable;
  std::vector<std::string> with_tile_ir;  // the fatbins that hold Tile IR beside their units
};

// Plain, or in its wrapper.
inline bool looks_like_bitcode(std::string_view data) {
  return starts_with(data, "BC\xC0\xDE") || starts_with(data, "\xDE\xC0\x17\x0B");
}

inline bool looks_like_tile_ir(std::string_view data) { return starts_with(data, "\x7FTileIR"); }

// By the first bytes. ptx stands for all that is not a binary kind.
inline code_kind kind_of_content(std::string_view data) {
  if (looks_like_elf(data))
    return u16_at(data, elf::e_machine) == elf::machine_cuda ? code_kind::cubin : code_kind::object;
  if (looks_like_fatbin(data)) return code_kind::fatbin;
  if (looks_like_archive(data)) return code_kind::archive;
  if (looks_like_ltoir(data)) return code_kind::ltoir;
  if (looks_like_coff(data)) return code_kind::object;
  return code_kind::ptx;
}

inline error tile_refusal(std::string_view name) {
  return fail(error_kind::bad_input, {name,
                                      " holds only Tile IR, which no linker takes. Compile it with tileiras, and load "
                                      "that cubin as a module of its own."});
}

inline result<void> add_fatbins(const std::string& name, const bytes& content, outline& into) {
  result<std::vector<fatbin_content>> fatbins = read_fatbins(name, content);
  if (!fatbins) return fatbins.error();
  for (std::size_t i = 0; i < fatbins->size(); ++i) {
    fatbin_content& one = (*fatbins)[i];
    const std::string title = fatbins->size() == 1 ? name : cat({name, "[", i + 1, "]"});
    if (one.has_tile_ir && one.entries.empty()) return tile_refusal(title);
    if (one.has_tile_ir) into.with_tile_ir.push_back(title);
    if (!one.entries.empty()) into.units.push_back({title, std::move(one.entries)});
  }
  if (into.units.size() > limits::inputs) return too_many(name, "fatbins");
  return {};
}

inline result<void> add_object(const std::string& name, const bytes& content, outline& into) {
  const std::string_view data = content.view();
  const result<device_sections> found =
      looks_like_elf(data) ? read_elf_object(name, data) : read_coff_object(name, data);
  if (!found) return found.error();
  const auto slice = [&](std::string_view section) {
    return content.slice(static_cast<std::size_t>(section.data() - data.data()), section.size());
  };
  for (const std::string_view section : found->relocatable) {
    if (!looks_like_fatbin(section)) return broken(name, {"its device code section holds no fatbin"});
    if (auto added = add_fatbins(name, slice(section), into); !added) return added;
  }
  for (const std::string_view section : found->finished) {
    if (!looks_like_fatbin(section)) return broken(name, {"its device code section holds no fatbin"});
    result<std::vector<fatbin_content>> fatbins = read_fatbins(name, slice(section));
    if (!fatbins) return fatbins.error();
    const bool is_device_linked = !found->relocatable.empty() || contains(data, "__cudaRegisterLinkedBinary");
    for (fatbin_content& one : *fatbins) {
      into.non_relocatable.push_back({{name, std::move(one.entries)}, is_device_linked, one.has_tile_ir});
    }
  }
  return {};
}

inline result<void> add_bare(const std::string& name, const result<entry>& header, outline& into) {
  if (!header) return header.error();
  into.units.push_back({name, {*header}});
  return {};
}

// For a member, named "lib.a(member)", that is of no known kind. Archives also carry indexes, import stubs, and the
// host compiler's bitcode in place of objects; but zeros are what a write that was cut short leaves.
inline bool is_lost_code(std::string_view name, std::string_view data) {
  if (looks_like_bitcode(data)) return false;
  for (const std::string_view end : {".o)", ".obj)", ".cubin)", ".fatbin)", ".ptx)", ".ltoir)"}) {
    if (ends_with(name, end)) return true;
  }
  return !data.empty() && data.find_first_not_of('\0') == npos && !contains(name, "(__.SYMDEF");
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
  const code_kind kind = kind_of_content(content.view());
  if (kind == code_kind::cubin) return add_bare(name, read_cubin_header(name, content), into);
  if (kind == code_kind::ltoir) return add_bare(name, read_ltoir_header(name, content), into);
  if (kind == code_kind::fatbin) return add_fatbins(name, content, into);
  if (kind == code_kind::object) return add_object(name, content, into);
  if (kind == code_kind::archive) {
    if (!in_archive) return add_archive(name, content, into);
    return fail(error_kind::limit_exceeded,
                {name, " is an archive inside an archive. Give it as an input of its own."});
  }
  if (looks_like_tile_ir(content.view())) return tile_refusal(name);
  if (looks_like_bitcode(content.view()) && !in_archive) {
    return fail(error_kind::bad_input,
                {name,
                 " is LLVM bitcode, which is not LTO-IR, and no CUDA linker takes it. Compile it to PTX or LTO-IR with "
                 "libNVVM or LLVM's NVPTX back end; link libdevice in there, before the PTX is made."});
  }
  const result<bytes> text = decode_text(name, content);
  if (text && looks_like_ptx(text->view())) return add_bare(name, read_ptx_header(name, *text), into);
  if (in_archive)
    return is_lost_code(name, content.view()) ? broken(name, {"it is not device code or an object"}) : result<void>();
  if (!text) return text.error();
  if (trim(text->view()).empty()) return broken(name, {content.empty() ? "it is empty" : "it is blank"});
  return fail(error_kind::bad_input,
              {name,
               " is not PTX (which begins with .version), a cubin, a fatbin, an object, an archive or LTO-IR. "
               "Check that it is whole; CUDA source needs the kind cuda_source or the extension .cu."});
}

inline result<outline> read_outline(const std::string& name, const bytes& content) {
  if (content.size() > limits::input_bytes) return too_large(name);
  outline found;
  found.name = name;
  found.kind = kind_of_content(content.view());
  if (auto added = add_content(name, content, false, found); !added) return added.error();
  return found;
}

using outline_ptr = std::shared_ptr<const outline>;

// The input remembers it. Every name in an outline starts with the input's, which for an unnamed one differs between
// links.
inline result<outline_ptr> outline_of(const input& code, const std::string& name, const record_ptr& record = nullptr) {
  outline_ptr known = code.contents->get();
  if (!known) {
    result<outline> fresh = timed(record, link_step::read, name, [&] { return read_outline(name, code.content); });
    if (!fresh) return fresh.error();
    // Bare LTO-IR and PTX do not record their flags, but code from compile() carries them.
    if (fresh->kind == code_kind::ltoir) fresh->units[0].entries[0].compile_flags = join(code.source.flags, " ");
    if (fresh->kind == code_kind::ptx) fresh->units[0].entries[0].ptxas_flags = code.source.flags;
    known = code.contents->set(share(std::move(*fresh)));
  }
  if (known->name == name) return known;
  outline found = *known;
  const auto rename = [&](std::string& title) { title.replace(0, known->name.size(), name); };
  for (translation_unit& unit : found.units) rename(unit.name);
  for (translation_unit& unit : found.non_relocatable) rename(unit.name);
  for (std::string& title : found.with_tile_ir) rename(title);
  rename(found.name);
  return share(std::move(found));
}

}  // namespace detail

JITWELD_END
