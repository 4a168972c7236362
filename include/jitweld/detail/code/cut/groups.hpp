// Deciding which definitions of a PTX module must stay together, and which may be copied.
//
// A reference may cross pieces, as an .extern, only where ptxas makes nothing of having the definition at hand: a
// global or constant variable, or a weak function in relocatable code. A function without state is copied to its
// callers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/disjoint_sets.hpp"
#include "jitweld/detail/code/cut/cut.hpp"
#include "jitweld/detail/code/ptx/call_order.hpp"
#include "jitweld/detail/code/ptx/instructions.hpp"

JITWELD_BEGIN
namespace detail {

// Valid while its arguments live.
class ptx_groups {
 public:
  ptx_groups(const ptx_module& source, const cut_rules& rules, const std::vector<compile_cost>& costs)
      : source_(source),
        rules_(rules),
        symbols_(source.table.symbols),
        groups_(symbols_.size()),
        kernels_(symbols_.size()),
        copied_(symbols_.size()),
        limits_(register_limits(source)),
        calls_(order_calls(source.table)) {
    for (std::uint32_t i = 0; i < count(); ++i) {
      kernels_[i] = symbols_[i].defined && is(i, symbol_kind::kernel);
    }
    find_shared_users();
    if (!bind_indirect_calls()) choose_copies(costs, bind_helper_users());
    bind_references();
  }

  bool is_copied(std::uint32_t index) const { return copied_[index]; }
  const std::vector<std::string>& notes() const { return notes_; }

  // The first symbol of its group.
  std::uint32_t group_of(std::uint32_t index) { return groups_.leader_of(index); }

 private:
  std::uint32_t count() const { return static_cast<std::uint32_t>(symbols_.size()); }
  bool is(std::uint32_t index, symbol_kind kind) const { return symbols_[index].kind == kind; }
  bool is_capped(std::uint32_t index) const { return limits_[index] != no_register_limit; }

  void join_groups(std::uint32_t one, std::uint32_t cause, std::string_view why) {
    const std::uint32_t x = group_of(one);
    const std::uint32_t y = group_of(cause);
    if (x == y) return;
    if (kernels_[x] && kernels_[y] && notes_.size() < 8) {
      add_once(notes_, cat({"the kernels that reach ", quoted_symbol(symbols_[cause].name), " stay together: ", why}));
    }
    groups_.unite(x, y);
    kernels_[x] = kernels_[y] = kernels_[x] || kernels_[y];
  }

  void find_shared_users() {
    std::vector<std::vector<std::uint32_t>> users(count());
    for (std::uint32_t i = 0; i < count(); ++i) {
      uses_shared_.push_back(is(i, symbol_kind::shared) || source_.traits[i].declares_shared);
      for (const std::uint32_t used : symbols_[i].uses) users[used].push_back(i);
    }
    flood(uses_shared_, [&users](std::uint32_t i) -> const std::vector<std::uint32_t>& { return users[i]; });
  }

  // Relocatable code compiles a function once, so a copy is added work, and may be only a few times a kernel's own.
  void choose_copies(std::vector<compile_cost> costs, const std::vector<bool>& anchored) {
    compile_cost of_kernels = 0;
    std::size_t kernels = 0;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (!symbols_[i].defined || !is(i, symbol_kind::kernel)) continue;
      of_kernels += costs[i];
      ++kernels;
    }
    const compile_cost most = 256 + 4 * of_kernels / std::max<std::size_t>(kernels, 1);
    for (const std::uint32_t i : calls_.callees_first) {
      const symbol_table::node& function = symbols_[i];
      const ptx_traits& traits = source_.traits[i];
      if (!function.defined || function.binding == symbol_binding::weak || function.address_taken || anchored[i] ||
          uses_shared_[i] || traits.pinned || traits.declares_state || traits.calls_indirectly ||
          (is_capped(i) && !rules_.may_add_kernels)) {
        continue;
      }
      for (const std::uint32_t used : function.uses) costs[i] += copied_[used] ? costs[used] : 0;
      copied_[i] =
          costs[i] <= most && !any_of(function.uses, [&](std::uint32_t used) { return !why_bound(i, used).empty(); });
    }
  }

  std::string_view why_variable_bound(std::uint32_t user, std::uint32_t used) const {
    const symbol_binding binding = symbols_[used].binding;
    if (binding == symbol_binding::common) return "it is common";
    if (!is_code_symbol(symbols_[user].kind) && binding == symbol_binding::local)
      return "an initialiser holds its address";
    const bool is_kept = std::binary_search(rules_.kept_static.begin(), rules_.kept_static.end(), used);
    return is_kept ? "it is static, and another input may have a symbol of its name" : "";
  }

  std::string_view why_function_bound(std::uint32_t user, std::uint32_t used) const {
    const symbol_table::node& function = symbols_[used];
    if (calls_.recurses[used]) return "it is recursive, or calls a function that is";
    if (uses_shared_[used]) return "the layout of shared memory depends on it";
    if (is_capped(user) && (!rules_.may_add_kernels || function.address_taken))
      return "a kernel's launch bounds limit its registers";
    if (function.binding == symbol_binding::weak) return {};
    if (is_capped(used) && !rules_.may_add_kernels) return "a kernel's launch bounds limit its registers";
    return function.address_taken ? "its address is taken" : "it is too large to copy, or needs what cannot be copied";
  }

  // Empty if `user` can be in another piece than the home of `used`.
  std::string_view why_bound(std::uint32_t user, std::uint32_t used) const {
    if (!symbols_[used].defined || copied_[used]) return {};
    if (source_.traits[used].pinned || source_.traits[user].pinned) return "it is an alias or is unified";
    if (is(used, symbol_kind::kernel)) return "it is launched from the device";
    if (is(used, symbol_kind::shared)) return "the layout of shared memory depends on it";
    if (is(used, symbol_kind::other)) return "it is a texture or surface";
    return is(used, symbol_kind::function) ? why_function_bound(user, used) : why_variable_bound(user, used);
  }

  void bind_references() {
    std::optional<std::uint32_t> first_constant;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (!symbols_[i].defined) continue;
      for (const std::uint32_t used : symbols_[i].uses) {
        if (const std::string_view why = why_bound(i, used); !why.empty()) join_groups(i, used, why);
      }
      if (!is(i, symbol_kind::constant)) continue;
      if (!first_constant) first_constant = i;
      join_groups(*first_constant, i, "the layout of constant memory depends on it");
    }
  }

  // False if nothing calls through a pointer under launch bounds.
  bool bind_indirect_calls() {
    std::optional<std::uint32_t> first;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (!is_capped(i) || !source_.traits[i].calls_indirectly) continue;
      if (!first) first = i;
      join_groups(*first, i, "it calls through a pointer under launch bounds");
    }
    if (!first) return false;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (symbols_[i].defined && is(i, symbol_kind::function))
        join_groups(*first, i, "it may be called through a pointer under launch bounds");
    }
    bind_helper_users();
    return true;
  }

  // ptxas compiles each of its helpers once for a module, within the tightest launch bounds that reach it. Returns
  // the symbols that this binds.
  std::vector<bool> bind_helper_users() {
    std::vector<bool> bound(count());
    for (std::size_t helper = 0; helper < helper_set().size(); ++helper) {
      std::vector<std::uint32_t> users;
      for (std::uint32_t i = 0; i < count(); ++i) {
        if (source_.traits[i].helpers[helper]) users.push_back(i);
      }
      const auto tightest =
          std::min_element(users.begin(), users.end(), [this](auto x, auto y) { return limits_[x] < limits_[y]; });
      for (const std::uint32_t user : users) {
        if (limits_[user] == limits_[*tightest]) continue;
        join_groups(user, *tightest, "its launch bounds limit the routines that ptxas adds for division and roots");
        bound[user] = bound[*tightest] = true;
      }
    }
    return bound;
  }

  const ptx_module& source_;
  const cut_rules& rules_;
  const std::vector<symbol_table::node>& symbols_;
  disjoint_sets groups_;
  std::vector<bool> kernels_;  // whether a group has a kernel
  std::vector<bool> copied_;
  std::vector<unsigned> limits_;
  call_order calls_;
  std::vector<bool> uses_shared_;
  std::vector<std::string> notes_;
};

}  // namespace detail

JITWELD_END
