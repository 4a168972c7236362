// Looking inside an input without linking it. Needs no CUDA library.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/code/compiled_source.hpp"
#include "jitweld/inspect/outline.hpp"
#include "jitweld/inspect/ptx_reader.hpp"
#include "jitweld/plan/tables.hpp"

JITWELD_BEGIN

// One PTX module, cubin or piece of LTO-IR.
struct entry_info {
  std::string name;  // of the input, with the member of an archive
  code_kind kind = code_kind::ptx;
  arch target;
  std::optional<cuda_version> producer;  // for LTO-IR, the oldest release that can have made it
  std::optional<ptx_isa> ptx_version;
  bool relocatable = true;
  std::optional<std::vector<symbol>> symbols;  // unset where the format hides them
};

struct code_info {
  std::string name;
  code_kind kind = code_kind::ptx;  // by content
  bool relocatable = true;          // false if any of it was built without -rdc=true
  std::vector<entry_info> entries;  // none for CUDA source and for host code
};

namespace detail {

inline result<std::optional<symbol_table>> read_symbols(const std::string& name, const entry& opened) {
  using maybe_table = std::optional<symbol_table>;
  if (opened.packed != packing::none || opened.kind == code_kind::ltoir) return maybe_table();
  if (opened.kind == code_kind::cubin) {
    result<symbol_table> table = read_cubin_symbols(name, opened.payload.view());
    if (!table) return table.error();
    return maybe_table(std::move(*table));
  }
  result<std::string> text = clean_ptx(name, opened.payload.view());
  if (!text) return text.error();
  result<ptx_module> parsed = ptx_reader::read(name, std::move(*text));
  if (!parsed) return parsed.error();
  return parsed->unreadable.empty() ? maybe_table(std::move(parsed->table)) : maybe_table();
}

inline result<entry_info> describe_entry(const std::string& name, const entry& opened) {
  entry_info info{name, opened.kind, opened.target, {}, {}, opened.relocatable, {}};
  if (opened.producer != cuda_version{}) info.producer = opened.producer;
  if (opened.kind == code_kind::ptx) info.ptx_version = opened.ptx_version;
  const result<std::optional<symbol_table>> table = read_symbols(name, opened);
  if (!table) return table.error();
  if (!*table) return info;
  info.symbols.emplace();
  for (const symbol& one : (*table)->symbols) {
    // ptxas declares weak placeholders of its own in every cubin.
    const bool is_placeholder = !one.defined && one.binding != symbol_binding::strong;
    if (!one.name.empty() && !is_placeholder) info.symbols->push_back(one);
  }
  return info;
}

inline std::string name_of(const input& code) { return code.name.empty() ? default_name(code.kind, 0) : code.name; }

}  // namespace detail

inline result<code_info> inspect(const linkable_code& code) {
  const detail::input_ptr input = detail::input_of(code);
  code_info info{detail::name_of(*input), input->kind, true, {}};
  if (input->kind == code_kind::cuda_source) return info;
  const result<detail::outline> found = detail::read_outline(info.name, input->content);
  if (!found) return found.error();
  info.kind = found->kind;
  info.relocatable = found->finished.empty();
  detail::entry_opener opener;
  for (const detail::alternatives& unit : found->units) {
    for (const detail::entry& listed : unit.entries) {
      const auto opened = opener.open(unit.name, listed);
      if (!opened) return opened.error();
      result<entry_info> described = detail::describe_entry(unit.name, *opened);
      if (!described) return described.error();
      info.relocatable = info.relocatable && described->relocatable;
      info.entries.push_back(std::move(*described));
    }
  }
  return info;
}

// Makes an input of the kind that the content shows. Text is CUDA source if its name ends as a C++ file's does.
inline linkable_code detect_code(std::string name, bytes content) {
  std::optional<code_kind> kind = detail::binary_kind_of(content.view());
  std::string extension = name.substr(name.rfind('.') + 1);
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (!kind && detail::is_listed({"cu", "cuh", "cpp", "cc", "cxx"}, extension)) {
    const result<bytes> text = detail::decode_text(name, content);
    if (!text || !detail::looks_like_ptx(text->view())) kind = code_kind::cuda_source;
  }
  return detail::make_code({kind.value_or(code_kind::ptx), std::move(name), std::move(content), {}, {}, {}});
}

inline result<linkable_code> read_code(const std::string& path) {
  result<bytes> content = detail::os::read_file(path);
  if (!content) return content.error();
  return detect_code(path, std::move(*content));
}

JITWELD_END
