// Dealing the kernels of an LTO link into groups, each with the inputs that it can reach.
//
// The groups depend on the inputs alone. Each holds kernels of one input, so an edit leaves the other inputs' groups as
// they were.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/base/disjoint_sets.hpp"
#include "jitweld/detail/code/lto/listing.hpp"
#include "jitweld/detail/code/symbols/graph.hpp"

JITWELD_BEGIN
namespace detail {

struct lto_group {
  std::vector<std::string> kernels;
  std::set<std::uint32_t> inputs;
  std::uint64_t ptx_bytes = 0;  // of the unoptimised code that it reaches
};

// What the listings show of the global and constant variables of one name. Static ones can share it.
struct variable_census {
  std::size_t shared = 0;          // how many are reached by more than one group
  std::set<std::size_t> reaching;  // the groups that reach any of them
  bool is_literal = false;
};

struct lto_partition {
  std::vector<lto_group> groups;                     // none: one link
  std::map<std::string, variable_census> variables;  // that some kernel reaches, by name without its number
  std::string obstacle;                              // why there are no groups
  bool has_host_variables = false;                   // whether the host can name any
};

// nvJitLink keeps the variables that the host can name. It optimises the others as if it saw all their users.
inline bool is_function_static(const symbol& variable) {
  return starts_with(variable.name, "_ZZ") || starts_with(variable.name, "_ZGV");
}

// It is read-only, and holds addresses of functions, so no group that keeps one is merged.
inline bool is_virtual_table(const symbol& variable) { return starts_with(variable.name, "_ZTV"); }

inline bool is_host_variable(const symbol& one) {
  return one.defined && is_device_variable(one.kind) && !is_copyable(one) && !is_function_static(one) &&
         !is_virtual_table(one);
}

class lto_grouper {
 public:
  // Every input of the graph has its listing. `wanted` is empty for all kernels.
  static lto_partition group(const symbol_graph& graph, const std::vector<listing_ptr>& listings,
                             const std::vector<std::string>& wanted) {
    lto_grouper grouper(graph, listings);
    if (std::string why = grouper.find_kernels(wanted); !why.empty()) return {{}, {}, std::move(why)};
    if (grouper.kernels_.size() < fewest_kernels) return {{}, {}, "it has few kernels"};
    grouper.together_ = disjoint_sets(grouper.kernels_.size());
    for (std::size_t i = 0; i < grouper.kernels_.size(); ++i) {
      if (std::string why = grouper.follow(i); !why.empty()) return {{}, {}, std::move(why)};
    }
    return grouper.deal();
  }

 private:
  static constexpr std::size_t fewest_kernels = 4;
  static constexpr std::size_t most_groups = 64;
  static constexpr std::size_t most_groups_of_input = 16;
  // Each group reads its inputs again, which less code than this does not repay.
  static constexpr std::uint64_t least_group_bytes = 16 << 10;
  static constexpr std::uint64_t least_link_bytes = 48 << 10;

  using place = symbol_graph::place;
  using place_key = std::pair<std::uint32_t, std::uint32_t>;

  struct kernel {
    place home;
    lto_group reach;
    std::set<place_key> variables = {};  // global and constant ones
  };

  lto_grouper(const symbol_graph& graph, const std::vector<listing_ptr>& listings)
      : graph_(graph), listings_(listings) {
    graph.for_each([this](place here, const symbol_table::node& one) {
      ++mentions_[one.name];
      if (is_code_symbol(one.kind)) return;
      for (const std::uint32_t used : one.uses) in_initialisers_.emplace(here.input, used);
    });
  }

  const lto_definition& body_of(place where) const { return listings_[where.input]->definitions[where.index]; }

  bool may_be_temporary(place where) const {
    return is_unnamed(graph_.at(where)) && !body_of(where).is_read_only_literal;
  }

  bool holds_function_for_host(place where) const {
    const symbol_table::node& one = graph_.at(where);
    const auto is_code = [&](std::uint32_t used) { return is_code_symbol(graph_.at({where.input, used}).kind); };
    return is_host_variable(one) && any_of(one.uses, is_code);
  }

  // These two return the obstacle, if there is one.
  std::string find_kernels(const std::vector<std::string>& wanted) {
    const std::unordered_set<std::string_view> names(wanted.begin(), wanted.end());
    std::unordered_set<std::string_view> met;
    std::string obstacle;
    graph_.for_each([&](place here, const symbol_table::node& one) {
      const auto because = [&](std::string_view why) {
        if (obstacle.empty()) obstacle = cat({quoted_symbol(one.name), " ", why});
      };
      if (listings_[here.input]->has_debug_information && obstacle.empty())
        obstacle = cat({graph_.input_of(here), " holds debug or line information"});
      if (one.kind == symbol_kind::other) because("is a texture or surface");
      // Any other address may not outlive the optimiser. The merge sees whether it has.
      if (holds_function_for_host(here)) because("is a variable that holds the address of a function");
      if (one.kind != symbol_kind::kernel) return;
      if (one.used) because("is launched from the device");
      if (one.binding == symbol_binding::local && mentions_.at(one.name) > 1) because("is static, and has a namesake");
      if (one.defined && (wanted.empty() || names.count(one.name) != 0) && met.insert(one.name).second)
        kernels_.push_back({here, {{one.name}, {}}});
    });
    return obstacle;
  }

  std::string follow(std::size_t number) {
    kernel& root = kernels_[number];
    std::set<place_key> seen;
    for (std::vector<place> pending = definitions_for(root.home); !pending.empty();) {
      const place here = pending.back();
      pending.pop_back();
      if (!seen.emplace(here.input, here.index).second) continue;
      const symbol_table::node& one = graph_.at(here);
      const auto because = [&one](std::string_view why) { return cat({quoted_symbol(one.name), " ", why}); };
      if (!one.defined && !is_dynamic_shared(one) && !driver_supplies(one.name)) return because("is not defined");
      if (body_of(here).is_pinned) return because("is an alias or is unified");
      if (body_of(here).declares_state) return because("declares a variable in inline PTX");
      if (may_be_temporary(here) && in_initialisers_.count({here.input, here.index}) != 0)
        return "a variable refers to a temporary, which has no name to tell it by";
      root.reach.inputs.insert(here.input);
      if (is_code_symbol(one.kind)) root.reach.ptx_bytes += body_of(here).ptx_bytes;
      if (one.defined && is_device_variable(one.kind)) note_variable(number, here);
      for (const std::uint32_t used : one.uses) append(pending, definitions_for({here.input, used}));
    }
    return {};
  }

  // The definitions that a group needs in order to resolve this name as the whole link does.
  std::vector<place> definitions_for(place name) const {
    const std::vector<place> copies = graph_.candidates_for(name);
    const auto differs = [&](place other) { return body_of(other).digest != body_of(name).digest; };
    return copies.empty() || (body_of(name).digest && !any_of(copies, differs)) ? std::vector{name} : copies;
  }

  void note_variable(std::size_t number, place here) {
    const symbol& one = graph_.at(here);
    const bool is_static = one.binding == symbol_binding::local;
    const place first = is_static ? here : graph_.candidates_for(here).front();
    kernels_[number].variables.emplace(first.input, first.index);
    if (body_of(here).is_read_only_literal || is_virtual_table(one)) return;
    if (is_function_static(one) || may_be_temporary(here)) {
      const std::size_t other = first_users_.try_emplace({first.input, first.index}, number).first->second;
      together_.unite(other, number);
      return;
    }
    // nvJitLink numbers the namesakes of a static variable, by all the inputs that it is given.
    for (std::uint32_t input = 0; is_static && mentions_.at(one.name) > 1 && input < listings_.size(); ++input)
      kernels_[number].reach.inputs.insert(input);
  }

  static void add_to(lto_group& group, const lto_group& more) {
    append(group.kernels, more.kernels);
    group.inputs.insert(more.inputs.begin(), more.inputs.end());
    group.ptx_bytes += more.ptx_bytes;
  }

  // The sets of kernels that must stay together, by the input of their first. Very many inputs share buckets.
  std::map<std::uint64_t, std::vector<lto_group>> bound_kernels() {
    std::map<std::size_t, lto_group> sets;
    for (std::size_t i = 0; i < kernels_.size(); ++i) add_to(sets[together_.leader_of(i)], kernels_[i].reach);
    std::map<std::uint64_t, std::vector<lto_group>> homes;
    for (auto& [leader, set] : sets) homes[kernels_[leader].home.input % most_groups].push_back(std::move(set));
    return homes;
  }

  lto_partition deal() {
    const auto by_size = [](const lto_group& x, const lto_group& y) { return x.ptx_bytes < y.ptx_bytes; };
    std::map<std::uint64_t, std::vector<lto_group>> homes = bound_kernels();
    lto_partition made;
    std::uint64_t all_bytes = 0;
    for (auto& [home, sets] : homes) {
      std::uint64_t size = 0;
      for (const lto_group& set : sets) size += set.ptx_bytes;
      all_bytes += size;
      const std::size_t most = std::min({most_groups / homes.size(), most_groups_of_input, sets.size()});
      std::vector<lto_group> groups(std::clamp<std::size_t>(size / least_group_bytes, 1, most));
      std::stable_sort(sets.rbegin(), sets.rend(), by_size);
      for (const lto_group& set : sets) add_to(*std::min_element(groups.begin(), groups.end(), by_size), set);
      append(made.groups, groups);
    }
    if (all_bytes < least_link_bytes) return {{}, {}, "its kernels are small"};
    if (made.groups.size() == 1) return {{}, {}, "its kernels share a static variable of a function"};
    made.variables = census_of(made.groups);
    graph_.for_each([&made](place /*here*/, const symbol& one) { made.has_host_variables |= is_host_variable(one); });
    return made;
  }

  std::map<std::string, variable_census> census_of(const std::vector<lto_group>& groups) const {
    std::unordered_map<std::string_view, std::size_t> group_of;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (const std::string& name : groups[i].kernels) group_of.emplace(name, i);
    }
    std::map<place_key, std::set<std::size_t>> users;
    for (const kernel& one : kernels_) {
      for (const place_key& variable : one.variables) users[variable].insert(group_of.at(one.reach.kernels[0]));
    }
    std::map<std::string, variable_census> census;
    for (const auto& [key, reaching] : users) {
      const place where{key.first, key.second};
      const auto [entry, is_new] = census.try_emplace(std::string(without_number(graph_.at(where).name)));
      variable_census& namesakes = entry->second;
      const bool is_literal = body_of(where).is_read_only_literal || is_virtual_table(graph_.at(where));
      namesakes.is_literal = is_literal && (is_new || namesakes.is_literal);
      namesakes.shared += reaching.size() > 1 && !is_literal ? 1U : 0U;
      namesakes.reaching.insert(reaching.begin(), reaching.end());
    }
    return census;
  }

  const symbol_graph& graph_;
  const std::vector<listing_ptr>& listings_;
  std::unordered_map<std::string_view, unsigned> mentions_;  // the inputs that have each name
  disjoint_sets together_;                                   // the kernels that must stay in one group
  std::vector<kernel> kernels_;
  std::set<place_key> in_initialisers_;
  std::map<place_key, std::size_t> first_users_;  // of each function's static variable, and of each temporary
};

}  // namespace detail

JITWELD_END
