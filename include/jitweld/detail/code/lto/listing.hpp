// The symbols of LTO-IR, as its unoptimised PTX shows them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/code/lto/literals.hpp"
#include "jitweld/detail/code/lto/unread_results.hpp"
#include "jitweld/detail/code/ptx/lexer.hpp"
#include "jitweld/detail/store/wire.hpp"

JITWELD_BEGIN
namespace detail {

struct lto_definition {
  // Equal for two copies of a weak definition only if they have the same effect. Unset if that cannot be told.
  std::optional<std::uint64_t> digest;
  std::uint64_t ptx_bytes = 0;
  bool is_pinned = false;
  bool calls_indirectly = false;
  bool declares_state = false;  // inline PTX in it has a global or constant variable, which is no symbol
  bool is_read_only_literal = false;
};

struct lto_listing {
  symbol_table table;
  std::vector<lto_definition> definitions;  // one for each symbol
  bool has_debug_information = false;
  std::string content;  // stands for the LTO-IR in the key of a group
};

using listing_ptr = std::shared_ptr<const lto_listing>;

// A digest covers the static functions and literals that a definition uses, and not their names.
class definition_digests {
 public:
  definition_digests(const ptx_module& source, const std::vector<bool>& literals)
      : source_(source), literals_(literals), states_(source.table.symbols.size()) {
    for (const ptx_item& item : source.items) {
      if (item.defines) states_[item.symbol].text = item.text;
    }
  }

  std::optional<std::uint64_t> of(std::uint32_t index, unsigned depth = 0) {
    constexpr unsigned deepest = 64;
    state& known = states_[index];
    if (depth > deepest || std::exchange(known.is_visited, true)) return known.digest;
    const symbol_table::node& one = source_.table.symbols[index];
    std::unordered_map<std::string_view, std::uint64_t> stand_ins;
    for (const std::uint32_t used : one.uses) {
      const symbol& other = source_.table.symbols[used];
      if (other.binding != symbol_binding::local) continue;
      const bool is_stateless = other.kind == symbol_kind::function || literals_[used];
      const std::optional<std::uint64_t> digest = is_stateless ? of(used, depth + 1) : std::nullopt;
      if (!digest) return std::nullopt;
      stand_ins.emplace(other.name, *digest);
    }
    std::string text;
    for (ptx_lexer tokens(known.text); !tokens.peek().empty();) {
      const std::string_view token = tokens.next();
      if (is_numbered_in_module(token, one.name)) stand_ins.emplace(token, stand_ins.size());
      const auto found = stand_ins.find(token);
      (found == stand_ins.end() ? text.append(token) : text.append("#").append(hex(found->second))) += ' ';
    }
    return known.digest = hash(text);
  }

 private:
  struct state {
    std::string_view text;
    bool is_visited = false;
    std::optional<std::uint64_t> digest;
  };

  static bool is_numbered_in_module(std::string_view token, std::string_view owner) {
    return starts_with(token, "$L") || starts_with(token, "__local_depot") ||
           (starts_with(token, owner) && (token == owner || starts_with(token.substr(owner.size()), "_param_")));
  }

  const ptx_module& source_;
  const std::vector<bool>& literals_;
  std::vector<state> states_;
};

inline lto_listing listing_of(const ptx_module& source, const bytes& ltoir) {
  lto_listing made{source.table, std::vector<lto_definition>(source.table.symbols.size()), !source.files.empty(),
                   wide_digest(ltoir.view())};
  mark_unread_results(source.items, made.table);
  const std::vector<bool> literals = find_read_only_literals(source);
  definition_digests digests(source, literals);
  for (const ptx_item& item : source.items) {
    if (!item.defines) continue;
    const bool is_weak = source.table.symbols[item.symbol].binding == symbol_binding::weak;
    const ptx_traits& traits = source.traits[item.symbol];
    made.definitions[item.symbol] = {is_weak ? digests.of(item.symbol) : std::nullopt,
                                     item.text.size(),
                                     traits.pinned,
                                     traits.calls_indirectly,
                                     traits.declares_state,
                                     literals[item.symbol]};
  }
  return made;
}

inline void encode(encoder& out, const lto_listing& listing) {
  out.text(listing.content).flag(listing.has_debug_information).number(listing.definitions.size());
  for (std::size_t i = 0; i < listing.definitions.size(); ++i) {
    const symbol_table::node& one = listing.table.symbols[i];
    out.text(one.name).choice(one.kind).choice(one.binding).flag(one.defined).number(one.size).text(one.signature);
    out.flag(one.used).flag(one.managed).flag(one.address_taken).flag(one.result_is_unread);
    out.number(one.register_cap).number(one.uses.size());
    for (const std::uint32_t used : one.uses) out.number(used);
    const lto_definition& body = listing.definitions[i];
    out.number(body.digest.value_or(0)).number(body.ptx_bytes).flag(body.is_pinned).flag(body.calls_indirectly);
    out.flag(body.declares_state).flag(body.is_read_only_literal);
  }
}

inline void decode(decoder& in, lto_listing& listing) {
  listing.content = in.text();
  listing.has_debug_information = in.flag();
  const std::size_t count = in.count();
  for (std::size_t i = 0; i < count && in.ok(); ++i) {
    symbol_table::node& one = listing.table.symbols.emplace_back();
    static_cast<symbol&>(one) = {
        in.text(), in.choice(symbol_kind::other), in.choice(symbol_binding::strong), in.flag(), in.number(), in.text()};
    one.used = in.flag();
    one.managed = in.flag();
    one.address_taken = in.flag();
    one.result_is_unread = in.flag();
    one.register_cap = in.small();
    for (std::size_t left = in.count(); left != 0 && in.ok(); --left)
      one.uses.push_back(static_cast<std::uint32_t>(in.number(count - 1)));
    const std::uint64_t digest = in.number();
    listing.definitions.push_back(
        {digest == 0 ? std::nullopt : std::optional(digest), in.number(), in.flag(), in.flag(), in.flag(), in.flag()});
  }
}

}  // namespace detail

JITWELD_END
