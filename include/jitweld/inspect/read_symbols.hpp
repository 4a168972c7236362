// The symbols of an opened entry of any kind.
#pragma once

#include <string>
#include <utility>

#include "jitweld/code/kinds.hpp"
#include "jitweld/inspect/cubin_symbols.hpp"
#include "jitweld/inspect/ptx_header.hpp"
#include "jitweld/inspect/ptx_reader.hpp"

JITWELD_BEGIN
namespace detail {

// Null where the format hides them.
inline result<shared<const symbol_table>> read_symbols(const std::string& name, const entry& opened) {
  using table_ptr = shared<const symbol_table>;
  if (opened.packed != packing::none || opened.kind == code_kind::ltoir) return table_ptr();
  if (opened.kind == code_kind::cubin) {
    result<symbol_table> table = read_cubin_symbols(name, opened.payload.view());
    if (!table) return table.error();
    return share(std::move(*table));
  }
  result<std::string> text = clean_ptx(name, opened.payload.view());
  if (!text) return text.error();
  result<ptx_module> parsed = ptx_reader::read(name, std::move(*text));
  if (!parsed) return parsed.error();
  return parsed->unreadable.empty() ? share(std::move(parsed->table)) : table_ptr();
}

}  // namespace detail
JITWELD_END
