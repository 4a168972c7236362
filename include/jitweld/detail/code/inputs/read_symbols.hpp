// The symbols of an opened entry of any kind. The entry remembers them.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "jitweld/detail/code/formats/cubin_symbols.hpp"
#include "jitweld/detail/code/ptx/normalise.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

using table_ptr = std::shared_ptr<const symbol_table>;
using module_ptr = std::shared_ptr<const ptx_module>;

inline result<module_ptr> parse_ptx(const std::string& name, const bytes& decoded, const record_ptr& record) {
  return timed(record, link_step::parse, name, [&]() -> result<module_ptr> {
    const result<bytes> text = clean_ptx(name, decoded);
    if (!text) return text.error();
    result<ptx_module> parsed = ptx_parser::parse(name, *text);
    if (!parsed) return parsed.error();
    return share(std::move(*parsed));
  });
}

// Null where the format hides them.
inline result<table_ptr> read_symbols(const std::string& name, const entry& opened,
                                      const record_ptr& record = nullptr) {
  if (opened.packed != packing::none || opened.kind == code_kind::ltoir) return table_ptr();
  const entry_memory& memory = *opened.memory;
  if (opened.kind == code_kind::cubin) {
    if (table_ptr known = memory.cubin_symbols.get()) return known;
    result<symbol_table> table =
        timed(record, link_step::parse, name, [&] { return read_cubin_symbols(name, opened.payload.view()); });
    if (!table) return table.error();
    return memory.cubin_symbols.set(share(std::move(*table)));
  }
  module_ptr parsed = memory.ptx.get();
  if (!parsed) {
    const result<module_ptr> fresh = parse_ptx(name, opened.payload, record);
    if (!fresh) return fresh.error();
    parsed = memory.ptx.set(*fresh);
  }
  return parsed->unreadable.empty() ? table_ptr(parsed, &parsed->table) : nullptr;
}

}  // namespace detail

JITWELD_END
