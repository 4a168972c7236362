// Accounting for every global and constant variable in the PTX of a group, before the groups are merged.
//
// Each must be one of three things: a variable that nvJitLink keeps, which a link with no kernels also gives; one that
// only this group reaches; or a read-only literal. nvJitLink numbers namesakes anew in each link, counting some that no
// PTX shows, so a name alone does not tell which variable it is.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/lto/groups.hpp"
#include "jitweld/detail/code/ptx/edit.hpp"

JITWELD_BEGIN
namespace detail {

// Why groups cannot be merged. It ends a sentence of the plan.
inline error lto_obstacle(std::string why) { return {error_kind::link_failed, std::move(why)}; }

inline error lto_obstacle(const std::string& name, std::string_view why) {
  return lto_obstacle(cat({quoted_symbol(name), " ", why}));
}

// Valid while its arguments live.
class variable_ledger {
 public:
  // `kept` is the PTX of the link with no kernels.
  variable_ledger(const lto_partition& parts, const ptx_module& kept)
      : parts_(parts), kept_(kept), kept_by_name_(namesakes_in(kept)) {}

  // The optimiser treats any other variable as if the group had all its users.
  result<void> check_shared_variables_are_kept() const {
    for (const auto& [name, census] : parts_.variables) {
      const auto kept = kept_by_name_.find(name);
      const std::size_t kept_count = kept == kept_by_name_.end() ? 0 : kept->second.size();
      if (census.shared > kept_count) return lto_obstacle(name, "is a variable that nvJitLink may optimise away");
    }
    return {};
  }

  // `live` marks the symbols of `output` that the group's kernels reach.
  result<void> check_group(std::size_t group, const ptx_module& output, const std::vector<bool>& live) const {
    for (const ptx_item& item : output.items) {
      if (live[item.symbol] && output.traits[item.symbol].declares_state)
        return lto_obstacle(output.table.symbols[item.symbol].name, "declares a variable in inline PTX");
    }
    for (const auto& [name, namesakes] : namesakes_in(output)) {
      if (!any_of(namesakes, [&live](const ptx_item* item) { return live[item->symbol]; })) continue;
      const auto kept = kept_by_name_.find(name);
      const auto is_same = [&](const ptx_item* mine, const ptx_item* theirs) {
        return is_same_variable(output, *mine, *theirs);
      };
      if (kept != kept_by_name_.end() && !same_items(namesakes, kept->second, is_same))
        return lto_obstacle(std::string(name), "is not the same variable in every group");
      if (kept == kept_by_name_.end() && !is_own_or_literal(group, name))
        return lto_obstacle(std::string(name), "is a variable that cannot be accounted for");
    }
    return {};
  }

 private:
  using namesake_map = std::map<std::string_view, std::vector<const ptx_item*>>;

  // The definitions that must not be copied, in order, by their names without a number.
  static namesake_map namesakes_in(const ptx_module& source) {
    namesake_map namesakes;
    for (const ptx_item& item : source.items) {
      const symbol& one = source.table.symbols[item.symbol];
      if (item.defines && is_device_variable(one.kind) && !is_copyable(one))
        namesakes[without_number(one.name)].push_back(&item);
    }
    return namesakes;
  }

  // The alignment may differ, as the optimiser raises it. So may the numbers of the literals in an initialiser.
  bool is_same_variable(const ptx_module& output, const ptx_item& mine, const ptx_item& kept) const {
    const symbol_table::node& x = output.table.symbols[mine.symbol];
    const symbol_table::node& y = kept_.table.symbols[kept.symbol];
    const bool has_same_value = x.uses.empty() ? after(mine.text, "=") == after(kept.text, "=") : !y.uses.empty();
    return x.name == y.name && x.kind == y.kind && x.size == y.size && has_same_value;
  }

  bool is_own_or_literal(std::size_t group, std::string_view name) const {
    // The optimiser splits an aggregate into variables that are called NAME_$_0 and so on.
    const auto found = parts_.variables.find(std::string(without_number(before(name, "_$_"))));
    if (found == parts_.variables.end()) return false;
    const variable_census& census = found->second;
    return census.is_literal || (census.shared == 0 && census.reaching.count(group) != 0);
  }

  const lto_partition& parts_;
  const ptx_module& kept_;
  namesake_map kept_by_name_;
};

}  // namespace detail

JITWELD_END
