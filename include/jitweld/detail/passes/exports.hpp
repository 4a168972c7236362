// The names that a translation unit defines, for the decisions that come before the cache of whole links.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/code/inputs/read_symbols.hpp"
#include "jitweld/detail/code/symbols/undefined.hpp"
#include "jitweld/detail/cuda/links/ltoir_to_ptx.hpp"
#include "jitweld/detail/passes/context.hpp"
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

// Null for other code, and for LTO-IR that cannot be read now, which is left for the link to judge. A worker's crash is
// final.
inline result<listing_ptr> listing_for(const link_context& context, const link_options& options,
                                       const std::string& name, const entry& opened) {
  if (opened.kind != code_kind::ltoir || context.linker.lto == nullptr) return listing_ptr();
  result<listing_ptr> listing = list_ltoir(*context.linker.lto, context.config, options, name, opened);
  return listing || is_cancelled(options.cancel) || context.config.record->worker_failed ? listing : listing_ptr();
}

inline result<table_ptr> read_any_symbols(const link_context& context, const link_request& request,
                                          const std::string& name, const entry& opened) {
  const result<listing_ptr> listing = listing_for(context, request.options, name, opened);
  if (!listing) return listing.error();
  return *listing ? table_ptr(*listing, &(*listing)->table) : read_symbols(name, opened, context.config.record);
}

// The entry and the cache both remember them, so a link that hits parses nothing for this.
inline result<std::shared_ptr<const export_list>> exports_of(const link_context& context, const link_request& request,
                                                             const std::string& name, const entry& opened) {
  if (std::shared_ptr<const export_list> known = opened.memory->exports.get()) return known;
  const auto make = [&]() -> result<export_list> {
    const result<table_ptr> table = read_any_symbols(context, request, name, opened);
    if (!table) return table.error();
    export_list list{{}, {}, *table != nullptr};
    for (std::size_t i = 0; *table && i < (*table)->symbols.size(); ++i) {
      const symbol& one = (*table)->symbols[i];
      add_if(list.symbols, one.defined && one.binding != symbol_binding::local, one.name);
      add_if(list.kernels, one.defined && one.kind == symbol_kind::kernel, one.name);
    }
    std::sort(list.symbols.begin(), list.symbols.end());
    return list;
  };
  const cache_key key{encoder().text("exports").number(opened.part_offset).take(),
                      {{opened.payload, digest_of(opened)}}};
  result<export_list> list = cached<export_list>({context.config, key, request.options.cancel, {}}, make,
                                                 [](const export_list& made) { return made.is_known; });
  if (!list) return list.error();
  return list->is_known ? opened.memory->exports.set(share(std::move(*list))) : share(std::move(*list));
}

}  // namespace detail

JITWELD_END
