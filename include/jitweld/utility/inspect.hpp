// Looking inside an input without linking it. Only the symbols of LTO-IR need a CUDA library.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/kind_traits.hpp"
#include "jitweld/detail/code/inputs/entry_opener.hpp"
#include "jitweld/detail/code/inputs/outline.hpp"
#include "jitweld/detail/code/inputs/read_symbols.hpp"
#include "jitweld/detail/cuda/links/ltoir_to_ptx.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

namespace detail {

using symbol_reader = function_ref<result<table_ptr>(const std::string&, const entry&)>;

inline result<entry_info> describe_entry(const std::string& name, const entry& opened, symbol_reader read) {
  entry_info info{name, opened.kind, opened.target, {}, {}, opened.relocatable, {}};
  if (opened.producer != cuda_version{}) info.producer = opened.producer;
  if (opened.kind == code_kind::ptx) info.ptx_version = opened.ptx_version;
  const result<table_ptr> table = read(name, opened);
  if (!table) return table.error();
  if (!*table) return info;
  info.symbols.emplace();
  for (const symbol& one : (*table)->symbols) {
    // ptxas declares weak placeholders of its own in every cubin.
    const bool is_placeholder = !one.defined && one.binding != symbol_binding::strong;
    if (!one.name.empty() && !is_placeholder) info.symbols->push_back(symbol(one));
  }
  return info;
}

inline result<code_info> describe_input(const input& code, symbol_reader read_table) {
  code_info info{name_of(code), code.kind, true, {}};
  if (code.kind == code_kind::cuda_source) return info;
  const result<outline_ptr> read = outline_of(code, info.name);
  if (!read) return read.error();
  const outline_ptr& found = *read;
  info.kind = found->kind;
  const auto is_lost = [&found](const non_relocatable_code& one) {
    return !one.is_tile && (!one.is_device_linked || found->units.empty());
  };
  info.relocatable = !any_of(found->non_relocatable, is_lost);
  entry_opener opener;
  for (const translation_unit& unit : found->units) {
    for (const entry& listed : unit.entries) {
      const auto opened = opener.open(unit.name, listed);
      if (!opened) return opened.error();
      result<entry_info> described = describe_entry(unit.name, *opened, read_table);
      if (!described) return described.error();
      info.relocatable = info.relocatable && described->relocatable;
      info.entries.push_back(std::move(*described));
    }
  }
  return info;
}

inline result<code_info> inspect_input(const input& code) {
  return describe_input(code, [](const std::string& name, const entry& opened) { return read_symbols(name, opened); });
}

inline result<code_info> inspect_with_ltoir(const input& code, const linker_config& config) {
  return describe_input(code, [&config](const std::string& name, const entry& opened) -> result<table_ptr> {
    if (opened.kind != code_kind::ltoir) return read_symbols(name, opened);
    const result<listing_ptr> listing = list_ltoir(config, {}, name, opened);
    return listing ? table_ptr(*listing, &(*listing)->table) : nullptr;
  });
}

}  // namespace detail
JITWELD_END
