// Merging the PTX of the groups of an LTO link into one whole program.
//
// The variables that nvJitLink keeps come from a link with no kernels, so each has one instance. All else belongs to
// its group, which may have specialised it, and is renamed if another group has a namesake.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/lto/variables.hpp"
#include "jitweld/detail/code/ptx/dynamic_shared.hpp"
#include "jitweld/detail/code/ptx/edit.hpp"
#include "jitweld/detail/code/ptx/types.hpp"

JITWELD_BEGIN
namespace detail {

class lto_merger {
 public:
  // `outputs` has the PTX of each group. An error's message is the obstacle.
  static result<std::string> merge(const lto_partition& parts, const ptx_module& variables,
                                   const std::vector<const ptx_module*>& outputs) {
    lto_merger merger;
    const variable_ledger ledger(parts, variables);
    if (auto kept = merger.keep(variables); !kept) return kept.error();
    if (auto kept = ledger.check_shared_variables_are_kept(); !kept) return kept.error();
    if (auto aligned = check_dynamic_arrays(outputs); !aligned) return aligned.error();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i]->indivisible.empty()) return lto_obstacle(outputs[i]->indivisible);
      merger.taken_.insert(parts.groups[i].kernels.begin(), parts.groups[i].kernels.end());
      for (const symbol& one : outputs[i]->table.symbols) {
        if (!one.defined) merger.taken_.insert(one.name);
      }
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::vector<bool> live = merger.live_symbols(parts.groups[i], *outputs[i]);
      if (auto direct = check_calls_are_direct(*outputs[i], live); !direct) return direct.error();
      if (auto known = ledger.check_group(i, *outputs[i], live); !known) return known.error();
      if (auto added = merger.add(parts.groups[i], *outputs[i], live); !added) return added.error();
    }
    return merger.variables_text(variables) + merger.code_;
  }

 private:
  struct kept_variable {
    std::uint64_t alignment;  // the most that any group assumes: the optimiser raises it to use wider loads
  };

  static std::uint64_t alignment_of(const ptx_item& item) {
    return ptx_number(ptx_lexer(after(item.declaration, ".align")).next());
  }

  // The merge changes the order of their declarations.
  static result<void> check_dynamic_arrays(const std::vector<const ptx_module*>& outputs) {
    std::set<std::uint64_t> alignments;
    for (const ptx_module* output : outputs) add_dynamic_alignments(*output, alignments);
    const bool has_aliases = alignments.size() > 1 &&
                             any_of(outputs, [](const ptx_module* output) { return aliases_dynamic_arrays(*output); });
    return has_aliases ? lto_obstacle(std::string(dynamic_arrays_obstacle)) : result<void>();
  }

  // Each group has its own copies of functions, so a pointer to one must not exist.
  static result<void> check_calls_are_direct(const ptx_module& output, const std::vector<bool>& live) {
    for (std::size_t i = 0; i < live.size(); ++i) {
      const symbol_table::node& one = output.table.symbols[i];
      if (live[i] && one.address_taken) return lto_obstacle(one.name, "has its address taken");
      if (live[i] && output.traits[i].calls_indirectly) return lto_obstacle(one.name, "calls through a pointer");
    }
    return {};
  }

  result<void> keep(const ptx_module& variables) {
    if (!variables.indivisible.empty()) return lto_obstacle(variables.indivisible);
    for (const ptx_item& item : variables.items) {
      const symbol_table::node& one = variables.table.symbols[item.symbol];
      if (!one.defined && !one.used) continue;
      if (!one.defined || is_code_symbol(one.kind) || is_function_static(one))
        return lto_obstacle(one.name, "has its address in an initialiser");
      taken_.insert(one.name);
      if (is_copyable(one) || !item.defines) continue;
      kept_.emplace(one.name, kept_variable{alignment_of(item)});
    }
    return {};
  }

  std::string variables_text(const ptx_module& variables) const {
    std::string text;
    for (const std::string_view line : variables.preamble) text.append(line) += '\n';
    for (const ptx_item& item : variables.items) {
      const symbol& one = variables.table.symbols[item.symbol];
      if (!one.defined) continue;
      const auto kept = kept_.find(one.name);
      const std::uint64_t given = alignment_of(item);
      const std::uint64_t needed = kept == kept_.end() ? given : kept->second.alignment;
      text += replace_all(item.text, cat({".align ", given, " "}), cat({".align ", needed, " "})) + '\n';
    }
    return text;
  }

  kept_variable* kept_as(const symbol& one) {
    const auto found = is_code_symbol(one.kind) || is_copyable(one) ? kept_.end() : kept_.find(one.name);
    return found == kept_.end() ? nullptr : &found->second;
  }

  // nvJitLink matches kernel names as substrings, so an output may have more kernels than its group.
  std::vector<bool> live_symbols(const lto_group& group, const ptx_module& output) {
    const std::vector<symbol_table::node>& symbols = output.table.symbols;
    const std::unordered_set<std::string_view> kernels(group.kernels.begin(), group.kernels.end());
    std::vector<bool> live;
    for (const symbol& one : symbols) live.push_back(one.kind == symbol_kind::kernel && kernels.count(one.name) != 0);
    const std::vector<std::uint32_t> none;
    flood(live, [&](std::uint32_t i) -> const std::vector<std::uint32_t>& {
      return kept_as(symbols[i]) != nullptr ? none : symbols[i].uses;
    });
    return live;
  }

  result<void> add(const lto_group& group, const ptx_module& output, const std::vector<bool>& live) {
    // The suffix does not change with an edit, so neither do the keys of the pieces.
    const std::string suffix = cat({"$", hash(group.kernels[0]) % 1000000});
    std::unordered_map<std::string_view, std::string> renamed;
    for (std::size_t i = 0; i < live.size(); ++i) {
      const symbol& one = output.table.symbols[i];
      if (!live[i] || !one.defined || one.kind == symbol_kind::kernel || kept_as(one) != nullptr) continue;
      std::string name = one.name;
      while (!taken_.insert(name).second) name += suffix;
      if (name != one.name) renamed.emplace(one.name, std::move(name));
    }
    for (const ptx_item& item : output.items) {
      const symbol_table::node& one = output.table.symbols[item.symbol];
      if (!live[item.symbol]) continue;
      if (kept_variable* kept = kept_as(one)) {
        kept->alignment = std::max(kept->alignment, alignment_of(item));
      } else if (one.defined) {
        append_renamed(item.text, renamed);
      } else if (auto declared = declare(one, item); !declared) {
        return declared;
      }
    }
    return {};
  }

  result<void> declare(const symbol& one, const ptx_item& item) {
    if (!is_dynamic_shared(one) && !driver_supplies(one.name)) return lto_obstacle(one.name, "is not defined");
    const std::string line = on_one_line(item.text);
    const auto [known, is_new] = declarations_.emplace(one.name, line);
    if (is_new) code_.append(item.text) += '\n';
    return known->second == line ? result<void>() : lto_obstacle(one.name, "differs between the groups");
  }

  void append_renamed(std::string_view text, const std::unordered_map<std::string_view, std::string>& renamed) {
    std::size_t copied = 0;
    ptx_lexer tokens(renamed.empty() ? "" : text);
    for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
      const auto found = is_ptx_name(token) && !tokens.before_dot() ? renamed.find(token) : renamed.end();
      if (found == renamed.end()) continue;
      code_.append(text.substr(copied, tokens.start() - copied)).append(found->second);
      copied = tokens.end();
    }
    code_.append(text.substr(copied)) += '\n';
  }

  std::unordered_map<std::string_view, kept_variable> kept_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string_view, std::string> declarations_;  // of what the driver supplies
  std::string code_;
};

}  // namespace detail

JITWELD_END
