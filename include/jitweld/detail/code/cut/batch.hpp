// Gathering many tiny modules into batches, each compiled as one, since starting ptxas costs more than compiling them.
//
// The modules of a batch must not see each other's definitions, which would change their code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/emit.hpp"
#include "jitweld/detail/code/cut/split.hpp"

JITWELD_BEGIN
namespace detail {

// With fewer tiny modules than this, each is compiled alone, which keeps more cores busy.
inline constexpr std::size_t fewest_batched_modules = 64;

class ptx_batcher {
 public:
  // `modules` is null where an input is not PTX, and `flags` has the flags of each for ptxas. Each batch lists two or
  // more positions, in order.
  static std::vector<std::vector<std::size_t>> batch(const std::vector<const ptx_module*>& modules,
                                                     const std::vector<std::string>& flags) {
    if (modules.size() < fewest_batched_modules) return {};
    ptx_batcher batcher(modules);
    std::vector<std::size_t> tiny;
    for (std::size_t i = 0; i < modules.size(); ++i) {
      if (modules[i] != nullptr && batcher.can_batch(*modules[i])) tiny.push_back(i);
    }
    if (tiny.size() < fewest_batched_modules) return {};
    for (const std::size_t position : tiny) batcher.add(position, *modules[position], flags[position]);
    std::vector<std::vector<std::size_t>> batches;
    for (draft& one : batcher.drafts_) {
      if (one.members.size() > 1) batches.push_back(std::move(one.members));
    }
    return batches;
  }

 private:
  struct draft {
    std::vector<std::size_t> members;
    std::unordered_map<std::string_view, std::string_view> names;  // each with its declaration; empty if it is defined
  };

  explicit ptx_batcher(const std::vector<const ptx_module*>& modules) {
    for (const ptx_module* source : modules) {
      sees_every_input_ = sees_every_input_ && source != nullptr;
      for (std::size_t i = 0; source != nullptr && i < source->table.symbols.size(); ++i) {
        if (is_mergeable(source->table.symbols[i])) ++copies_[source->table.symbols[i].name];
      }
    }
  }

  static bool is_mergeable(const symbol& one) {
    return one.defined && (one.binding == symbol_binding::weak || one.binding == symbol_binding::common);
  }

  // A batch moves its members in the order of the link, which lays out constants and chooses between weak copies.
  bool can_batch(const ptx_module& source) const {
    if (source.text.size() >= piece_bytes / 2 || source.items.empty() || !source.indivisible.empty() ||
        !source.files.empty())
      return false;
    const auto is_sensitive = [this](const symbol_table::node& one) {
      const bool is_contested = is_mergeable(one) && (!sees_every_input_ || copies_.at(one.name) > 1);
      return is_contested || one.address_taken || (!is_code_symbol(one.kind) && one.kind != symbol_kind::global);
    };
    return !any_of(source.table.symbols, is_sensitive) &&
           !any_of(source.traits, [](const ptx_traits& one) { return one.calls_indirectly || one.pinned; });
  }

  // What ptxas settles for a whole module: its preamble, whether it has calls, and the bounds on its helpers.
  static std::string class_of(const ptx_module& source) {
    std::string key;
    for (const std::string_view line : source.preamble) key += line;
    bool has_calls = false;
    std::set<unsigned> helper_limits;
    const std::vector<unsigned> limits = register_limits(source);
    for (std::uint32_t i = 0; i < limits.size(); ++i) {
      has_calls = has_calls || involves_calls(source, i);
      if (source.traits[i].helpers.any()) helper_limits.insert(limits[i]);
    }
    for (const unsigned limit : helper_limits) key += cat({" ", limit});
    return key + (has_calls ? " calls" : "");
  }

  static std::string_view declaration_of(const ptx_module& source, const ptx_item& item) {
    return source.table.symbols[item.symbol].defined ? std::string_view() : item.declaration;
  }

  static bool clashes(const draft& batch, const ptx_module& source) {
    return any_of(source.items, [&](const ptx_item& item) {
      const auto known = batch.names.find(source.table.symbols[item.symbol].name);
      return known != batch.names.end() && (known->second.empty() || known->second != declaration_of(source, item));
    });
  }

  // Into the first of a few open batches that it fits, so that modules which call their neighbours are batched too.
  void add(std::size_t position, const ptx_module& source, const std::string& flags) {
    constexpr std::size_t most_open = 4;
    std::vector<std::size_t>& open = open_[flags + class_of(source)];
    auto chosen =
        std::find_if(open.begin(), open.end(), [&](std::size_t one) { return !clashes(drafts_[one], source); });
    if (chosen == open.end()) {
      if (open.size() == most_open) open.erase(open.begin());
      chosen = open.insert(open.end(), drafts_.size());
      drafts_.emplace_back();
    }
    draft& batch = drafts_[*chosen];
    batch.members.push_back(position);
    for (const ptx_item& item : source.items) {
      const symbol& one = source.table.symbols[item.symbol];
      if (!is_literal(one)) batch.names.emplace(one.name, declaration_of(source, item));
    }
    // Content-defined chunking, weighted by size. A tiny module takes longer to compile than its size suggests.
    const std::size_t weight = std::max<std::size_t>(source.text.size(), 512);
    if (hash(source.table.symbols[source.items.back().symbol].name) % piece_bytes < weight) open.erase(chosen);
  }

  bool sees_every_input_ = true;
  std::unordered_map<std::string_view, std::size_t> copies_;
  std::vector<draft> drafts_;
  std::unordered_map<std::string, std::vector<std::size_t>> open_;  // by class
};

}  // namespace detail

JITWELD_END
