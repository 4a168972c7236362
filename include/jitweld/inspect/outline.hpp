// What an input is and what it holds, from its headers. Nothing is unpacked until an entry is opened.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/inspect/archive_reader.hpp"
#include "jitweld/inspect/cubin_reader.hpp"
#include "jitweld/inspect/fatbin_reader.hpp"
#include "jitweld/inspect/object_reader.hpp"
#include "jitweld/inspect/ptx_header.hpp"

JITWELD_BEGIN
namespace detail {

// One translation unit. A link takes one of its entries.
struct alternatives {
  std::string name;  // "lib.a(member.o)"
  vector<entry> entries;
};

struct outline {
  code_kind kind = code_kind::ptx;
  vector<alternatives> units;
  std::vector<std::string> finished;  // the objects in it that were built without -rdc=true
};

// By the first bytes. ptx stands for all that is not a binary kind.
inline code_kind kind_of_content(std::string_view data) {
  if (looks_like_elf(data)) return u16_at(data, 18) == elf_machine_cuda ? code_kind::cubin : code_kind::object;
  if (looks_like_fatbin(data)) return code_kind::fatbin;
  if (looks_like_archive(data)) return code_kind::archive;
  if (looks_like_ltoir(data)) return code_kind::ltoir;
  if (looks_like_coff(data)) return code_kind::object;
  return code_kind::ptx;
}

inline result<void> add_fatbins(const std::string& name, const bytes& content, outline& into) {
  result<vector<vector<entry>>> fatbins = read_fatbins(name, content);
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

// For a member, named "lib.a(member)", that is of no known kind. Archives also carry indexes, import stubs, and the
// host compiler's bitcode in place of objects; but zeros are what a write that was cut short leaves.
inline bool is_lost_code(std::string_view name, std::string_view data) {
  if (starts_with(data, "BC\xC0\xDE")) return false;
  for (const std::string_view end : {".o)", ".obj)", ".cubin)", ".fatbin)", ".ptx)", ".ltoir)"}) {
    if (ends_with(name, end)) return true;
  }
  return !data.empty() && data.find_first_not_of('\0') == npos && !contains(name, "(__.SYMDEF");
}

inline result<void> add_content(const std::string& name, const bytes& content, bool in_archive, outline& into);

inline result<void> add_archive(const std::string& name, const bytes& content, outline& into) {
  const result<vector<archive_member>> members = read_archive(name, content);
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
  found.kind = kind_of_content(content.view());
  if (auto added = add_content(name, content, false, found); !added) return added.error();
  return found;
}

}  // namespace detail

JITWELD_END
