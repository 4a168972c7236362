// Dealing the groups of a PTX module into pieces of relocatable code, by the time that each is expected to take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/groups.hpp"
#include "jitweld/detail/code/cut/stubs.hpp"

JITWELD_BEGIN
namespace detail {

class ptx_cutter {
 public:
  // Depends on its arguments alone. An edit moves few cuts besides the one after the edited group.
  static ptx_cut cut(const ptx_module& source, const cut_rules& rules = {}) {
    ptx_cutter cutter(source, rules);
    cutter.gather_groups();
    cutter.deal_code();
    cutter.add_copies();
    cutter.place_variables();
    if (rules.may_add_kernels) add_stubs(source, cutter.pieces_);
    std::vector<bool> promoted = cutter.find_promoted();
    return {rules, std::move(cutter.pieces_), std::move(promoted), cutter.groups_.notes()};
  }

 private:
  struct group : cut_piece {
    bool has_code = false;
    bool has_kernel = false;
    bool has_calls = false;
  };

  ptx_cutter(const ptx_module& source, const cut_rules& rules)
      : source_(source),
        symbols_(source.table.symbols),
        costs_(compile_costs(source)),
        sizes_(symbols_.size()),
        groups_(source, rules, costs_),
        members_(symbols_.size()) {
    for (const ptx_item& item : source.items) sizes_[item.symbol] += item.defines ? item.text.size() : 0;
  }

  void count_in(cut_piece& piece, std::uint32_t index) const {
    piece.size += sizes_[index];
    piece.cost += costs_[index];
  }

  static void move_into(cut_piece& piece, const cut_piece& more) {
    append(piece.home, more.home);
    piece.size += more.size;
    piece.cost += more.cost;
  }

  // What these symbols lead to through copied ones.
  std::vector<std::uint32_t> copies_for(std::vector<std::uint32_t> pending) const {
    std::set<std::uint32_t> found;
    while (!pending.empty()) {
      const std::uint32_t next = pending.back();
      pending.pop_back();
      for (const std::uint32_t used : symbols_[next].uses) {
        if (groups_.is_copied(used) && found.insert(used).second) pending.push_back(used);
      }
    }
    return {found.begin(), found.end()};
  }

  void gather_groups() {
    for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
      const symbol_table::node& one = symbols_[i];
      // The linker still checks a declared variable that nothing uses.
      const bool is_idle = !one.defined && !one.used && !is_code_symbol(one.kind);
      const bool goes_to_users = groups_.is_copied(i) && one.used;
      if (!(one.defined || is_idle) || goes_to_users) continue;
      group& its = members_[groups_.group_of(i)];
      its.home.push_back(i);
      count_in(its, i);
      its.has_code |= is_code_symbol(one.kind);
      its.has_kernel |= one.kind == symbol_kind::kernel;
      its.has_calls |= involves_calls(source_, i);
    }
  }

  void deal_code() {
    std::vector<compile_cost> weights;
    for (const group& one : members_) weights.push_back(one.has_code ? one.cost : 0);
    const compile_cost target = batch_cost_for(std::accumulate(weights.begin(), weights.end(), compile_cost{0}));
    const auto close = [this](cut_piece& piece) {
      if (!piece.home.empty()) pieces_.push_back(std::exchange(piece, {}));
    };
    // In a module that has a function, ptxas may give a kernel that calls nothing the 24 registers of one that calls.
    cut_piece without_calls;
    cut_piece with_calls;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const group& one = members_[i];
      if (!one.has_code) continue;
      cut_piece alone;
      const bool is_large = one.size >= piece_bytes || weights[i] >= target;
      cut_piece& open = is_large ? alone : one.has_calls ? with_calls : without_calls;
      move_into(open, {one.home, {}, {}, one.size, weights[i]});
      if (is_large || ends_batch(name_of(one), weights[i], open.cost, target)) close(open);
    }
    close(with_calls);
    close(without_calls);
  }

  std::string_view name_of(const group& code) const {
    const auto is_code = [this](std::uint32_t index) { return is_code_symbol(symbols_[index].kind); };
    return symbols_[*std::find_if(code.home.begin(), code.home.end(), is_code)].name;
  }

  // Other inputs may call a visible function of relocatable code, so the first piece that needs it has the original.
  void add_copies() {
    std::vector<bool> has_home(symbols_.size());
    for (cut_piece& piece : pieces_) {
      for (const std::uint32_t copy : copies_for(piece.home)) {
        (has_home[copy] ? piece.copies : piece.home).push_back(copy);
        has_home[copy] = true;
        piece.size += sizes_[copy];
        piece.cost += costs_[copy];
      }
    }
  }

  // Calls visit(piece, variable) for each use of a static variable.
  void for_each_static_use(function_ref<void(std::size_t, std::uint32_t)> visit) const {
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      std::vector<std::uint32_t> users = pieces_[i].home;
      append(users, pieces_[i].copies);
      for (const std::uint32_t user : users) {
        for (const std::uint32_t used : symbols_[user].uses) {
          if (is_device_variable(symbols_[used].kind) && symbols_[used].binding == symbol_binding::local)
            visit(i, used);
        }
      }
    }
  }

  // Static variables that one piece uses go there. The rest get a piece of their own.
  void place_variables() {
    std::vector<std::set<std::size_t>> users(members_.size());
    for_each_static_use(
        [&](std::size_t piece, std::uint32_t variable) { users[groups_.group_of(variable)].insert(piece); });
    cut_piece data;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (members_[i].has_code) continue;
      const bool is_private = users[i].size() == 1;
      move_into(is_private ? pieces_[*users[i].begin()] : data, members_[i]);
    }
    // A module with no symbols still gives a piece: the linker needs an input, and ptxas is slow on long comments.
    if (!data.home.empty() || pieces_.empty()) pieces_.insert(pieces_.begin(), std::move(data));
  }

  std::vector<bool> find_promoted() const {
    std::vector<std::size_t> homes(symbols_.size());
    std::vector<bool> promoted(symbols_.size());
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      for (const std::uint32_t index : pieces_[i].home) homes[index] = i;
    }
    for_each_static_use([&](std::size_t piece, std::uint32_t variable) {
      if (homes[variable] != piece) promoted[variable] = true;
    });
    return promoted;
  }

  const ptx_module& source_;
  const std::vector<symbol_table::node>& symbols_;
  std::vector<compile_cost> costs_;
  std::vector<std::size_t> sizes_;
  ptx_groups groups_;
  std::vector<group> members_;  // at the index of a group's first symbol
  std::vector<cut_piece> pieces_;
};

}  // namespace detail

JITWELD_END
