// The names that a translation unit defines, for the decisions that come before the cache of whole links.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/read_symbols.hpp"
#include "jitweld/detail/passes/optional_passes.hpp"
#include "jitweld/detail/store/cached.hpp"

JITWELD_BEGIN
namespace detail {

struct export_list {
  std::vector<std::string> symbols;  // those that other units can use; sorted
  std::vector<std::string> kernels;
  bool is_known = false;
};

inline void encode(encoder& out, const export_list& list) { out.texts(list.symbols).texts(list.kernels); }
inline void decode(decoder& in, export_list& list) { list = {in.texts(), in.texts(), true}; }

// Null for other code, and for LTO-IR that cannot be read now, which is left for the link to judge.
inline result<table_ptr> read_ltoir_symbols(const link_context& context, const std::string& name, const entry& opened) {
  if (opened.kind != code_kind::ltoir || context.linker.ltoir == nullptr) return table_ptr();
  result<table_ptr> table = context.linker.ltoir->list_symbols(context, name, opened);
  if (!table && !is_final(table.error())) return table_ptr();
  return table;
}

inline result<export_list> read_exports(const link_context& context, const std::string& name, const entry& opened) {
  const result<table_ptr> table = opened.kind == code_kind::ltoir ? read_ltoir_symbols(context, name, opened)
                                                                  : read_symbols(name, opened, context.config.record);
  if (!table) return table.error();
  export_list exports;
  if (!*table) return exports;

  exports.is_known = true;
  for (const symbol& declared : (*table)->symbols) {
    add_if(exports.symbols, declared.defined && declared.binding != symbol_binding::local, declared.name);
    add_if(exports.kernels, declared.defined && declared.kind == symbol_kind::kernel, declared.name);
  }
  std::sort(exports.symbols.begin(), exports.symbols.end());
  return exports;
}

// The entry and the cache both remember them, so a link that hits parses nothing for this.
inline result<std::shared_ptr<const export_list>> exports_of(const link_context& context, const std::string& name,
                                                             const entry& opened) {
  if (std::shared_ptr<const export_list> known = opened.memory->exports.get()) return known;
  const cache_key key{encoder().text("exports").number(opened.part_offset).take(),
                      {{opened.payload, digest_of(opened)}}};
  result<export_list> exports = cached<export_list>(
      {context.config, key, context.options.cancel, {}}, [&] { return read_exports(context, name, opened); },
      [](const export_list& read) { return read.is_known; });
  if (!exports) return exports.error();
  if (!exports->is_known) return share(std::move(*exports));
  return opened.memory->exports.set(share(std::move(*exports)));
}

}  // namespace detail
JITWELD_END
