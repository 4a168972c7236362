// Deciding where a PTX module can be cut, so that its pieces compile to the machine code of the whole.
//
// Every definition has one home. A reference may cross pieces, as an .extern, only where ptxas makes nothing of
// having the definition at hand: a visible global or constant variable, or a weak function.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/ptx/instructions.hpp"
#include "jitweld/detail/ptx/module.hpp"
#include "jitweld/detail/support/hash.hpp"

JITWELD_BEGIN
namespace detail {

// Starting ptxas costs about as much as compiling half of this, so smaller groups are compiled together.
inline constexpr std::size_t piece_bytes = std::size_t{24} << 10;

// Whether the symbol is a device function, or is a kernel that may call one, ptxas's own helpers included.
inline bool involves_calls(const ptx_module& source, std::uint32_t index) {
  const symbol_table::node& one = source.table.symbols[index];
  const auto is_function = [&source](std::uint32_t i) { return source.table.symbols[i].kind == symbol_kind::function; };
  return is_function(index) || source.traits[index].helpers.any() || source.traits[index].calls_indirectly ||
         (one.kind == symbol_kind::kernel && any_of(one.uses, is_function));
}

struct ptx_cut {
  std::vector<std::vector<std::uint32_t>> pieces;  // the symbols at home in each
  std::vector<std::size_t> sizes;
  std::vector<std::string> notes;  // why kernels stay together
};

class ptx_cutter {
 public:
  // Depends on the module alone. An edit moves no cut but the one after the edited group.
  static ptx_cut cut(const ptx_module& source) {
    ptx_cutter cutter(source);
    cutter.find_recursion();
    cutter.find_shared_users();
    cutter.bind();
    cutter.bind_helper_users();
    return cutter.batch();
  }

 private:
  explicit ptx_cutter(const ptx_module& source)
      : source_(source),
        symbols_(source.table.symbols),
        groups_(symbols_.size()),
        kernels_(symbols_.size()),
        limits_(register_limits(source)) {
    for (std::uint32_t i = 0; i < count(); ++i) {
      groups_[i] = i;
      kernels_[i] = symbols_[i].defined && is(i, symbol_kind::kernel);
    }
  }

  std::uint32_t count() const { return static_cast<std::uint32_t>(symbols_.size()); }
  bool is(std::uint32_t index, symbol_kind kind) const { return symbols_[index].kind == kind; }

  std::uint32_t group_of(std::uint32_t index) {
    while (groups_[index] != index) index = groups_[index] = groups_[groups_[index]];
    return index;
  }

  void join_groups(std::uint32_t one, std::uint32_t cause, std::string_view why) {
    const std::uint32_t x = group_of(one);
    const std::uint32_t y = group_of(cause);
    if (x == y) return;
    if (kernels_[x] && kernels_[y] && notes_.size() < 8) {
      add_once(notes_, cat({"the kernels that reach ", quoted_symbol(symbols_[cause].name), " stay together: ", why}));
    }
    groups_[std::max(x, y)] = std::min(x, y);
    kernels_[x] = kernels_[y] = kernels_[x] || kernels_[y];
  }

  bool is_capped(std::uint32_t index) const { return limits_[index] != no_register_limit; }

  // Peels off the functions that call only peeled ones. Those that are left are on a cycle, or lead to one.
  void find_recursion() {
    std::vector<std::vector<std::uint32_t>> callers(count());
    std::vector<std::size_t> callees_left(count());
    std::vector<std::uint32_t> peeled;
    for (std::uint32_t i = 0; i < count(); ++i) {
      for (const std::uint32_t used : symbols_[i].uses) {
        if (!is(used, symbol_kind::function) || !is(i, symbol_kind::function)) continue;
        callers[used].push_back(i);
        ++callees_left[i];
      }
      if (callees_left[i] == 0) peeled.push_back(i);
    }
    for (std::size_t next = 0; next < peeled.size(); ++next) {
      for (const std::uint32_t caller : callers[peeled[next]]) {
        if (--callees_left[caller] == 0) peeled.push_back(caller);
      }
    }
    for (const std::size_t left : callees_left) recurses_.push_back(left != 0);
  }

  void find_shared_users() {
    std::vector<std::vector<std::uint32_t>> users(count());
    for (std::uint32_t i = 0; i < count(); ++i) {
      uses_shared_.push_back(is(i, symbol_kind::shared) || source_.traits[i].declares_shared);
      for (const std::uint32_t used : symbols_[i].uses) users[used].push_back(i);
    }
    flood(uses_shared_, [&users](std::uint32_t i) -> const std::vector<std::uint32_t>& { return users[i]; });
  }

  // Empty if `user` can name `used` from another piece.
  std::string_view why_bound(std::uint32_t user, std::uint32_t used) const {
    const symbol& target = symbols_[used];
    if (source_.traits[used].pinned || source_.traits[user].pinned) return "it is an alias or is unified";
    if (is(used, symbol_kind::kernel)) return "it is launched from the device";
    if (is(used, symbol_kind::shared)) return "the layout of shared memory depends on it";
    if (is(used, symbol_kind::other)) return "it is a texture or surface";
    if (target.binding == symbol_binding::local) return "it is static";
    if (target.binding == symbol_binding::common) return "it is common";
    if (!is(used, symbol_kind::function)) return {};
    if (target.binding == symbol_binding::strong) return "ptxas fits its callers' registers to it";
    if (recurses_[used]) return "it is recursive, or calls a function that is";
    if (is_capped(user)) return "a kernel's launch bounds limit its registers";
    return uses_shared_[used] ? "the layout of shared memory depends on it" : "";
  }

  void bind() {
    std::uint32_t first_constant = UINT32_MAX;
    std::uint32_t capped_indirect = UINT32_MAX;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (!symbols_[i].defined) continue;
      for (const std::uint32_t used : symbols_[i].uses) {
        const std::string_view why = symbols_[used].defined ? why_bound(i, used) : "";
        if (!why.empty()) join_groups(i, used, why);
      }
      if (is(i, symbol_kind::constant)) {
        if (first_constant == UINT32_MAX) first_constant = i;
        join_groups(first_constant, i, "the layout of constant memory depends on it");
      }
      if (is_capped(i) && source_.traits[i].calls_indirectly) {
        if (capped_indirect == UINT32_MAX) capped_indirect = i;
        join_groups(capped_indirect, i, "it calls through a pointer under launch bounds");
      }
    }
    for (std::uint32_t i = 0; capped_indirect != UINT32_MAX && i < count(); ++i) {
      if (symbols_[i].defined && is(i, symbol_kind::function)) {
        join_groups(capped_indirect, i, "it may be called through a pointer under launch bounds");
      }
    }
  }

  // ptxas compiles each of its helpers once for a module, within the tightest launch bounds that reach it.
  void bind_helper_users() {
    for (std::size_t helper = 0; helper < helper_set().size(); ++helper) {
      std::vector<std::uint32_t> users;
      for (std::uint32_t i = 0; i < count(); ++i) {
        if (source_.traits[i].helpers[helper]) users.push_back(i);
      }
      const auto tightest =
          std::min_element(users.begin(), users.end(), [this](auto x, auto y) { return limits_[x] < limits_[y]; });
      for (const std::uint32_t user : users) {
        if (limits_[user] > limits_[*tightest])
          join_groups(user, *tightest, "its launch bounds limit the routines that ptxas adds for division and roots");
      }
    }
  }

  ptx_cut batch() {
    std::vector<std::size_t> sizes(count());
    std::vector<bool> has_code(count());
    for (const ptx_item& item : source_.items) {
      if (!item.defines) continue;
      sizes[group_of(item.symbol)] += item.text.size();
      if (is_code_symbol(symbols_[item.symbol].kind)) has_code[group_of(item.symbol)] = true;
    }
    // In a module that has a function, ptxas may give a kernel that calls nothing the 24 registers of one that calls.
    std::vector<bool> has_calls(count());
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (symbols_[i].defined && involves_calls(source_, i)) has_calls[group_of(i)] = true;
    }

    // Variables without code, and declared ones that nothing uses, which the linker still checks, open the first batch.
    struct batch {
      std::vector<std::uint32_t> symbols;
      std::size_t size = 0;
    };
    std::vector<batch> groups(count());
    batch without_calls;
    batch with_calls;
    for (std::uint32_t i = 0; i < count(); ++i) {
      const bool is_idle = !symbols_[i].defined && !symbols_[i].used && !is_code_symbol(symbols_[i].kind);
      batch& home = has_code[group_of(i)] ? groups[group_of(i)] : without_calls;
      if (symbols_[i].defined || is_idle) home.symbols.push_back(i);
      home.size += sizes[i];
    }

    ptx_cut done{{}, {}, std::move(notes_)};
    const auto close = [&done](batch& piece) {
      if (piece.symbols.empty()) return;
      done.pieces.push_back(std::move(piece.symbols));
      done.sizes.push_back(piece.size);
      piece = {};
    };
    for (std::uint32_t i = 0; i < count(); ++i) {
      batch& group = groups[i];
      if (group.size >= piece_bytes) close(group);
      if (group.symbols.empty()) continue;
      batch& open = has_calls[i] ? with_calls : without_calls;
      append(open.symbols, group.symbols);
      open.size += group.size;
      // Content-defined chunking, by name and weighted by size: an edit moves at most one boundary.
      if (hash(name_of(group.symbols)) % piece_bytes < group.size) close(open);
    }
    close(with_calls);
    close(without_calls);
    // A module with no symbols still gives a piece: the linker needs an input, and ptxas is slow on long comments.
    done.pieces.resize(std::max<std::size_t>(done.pieces.size(), 1));
    done.sizes.resize(done.pieces.size());
    return done;
  }

  std::string_view name_of(const std::vector<std::uint32_t>& group) const {
    for (const std::uint32_t index : group) {
      if (is_code_symbol(symbols_[index].kind)) return symbols_[index].name;
    }
    return {};
  }

  const ptx_module& source_;
  const std::vector<symbol_table::node>& symbols_;
  std::vector<std::uint32_t> groups_;  // union-find
  std::vector<bool> kernels_;          // whether a group has a kernel
  std::vector<unsigned> limits_;
  std::vector<bool> recurses_;
  std::vector<bool> uses_shared_;
  std::vector<std::string> notes_;
};

}  // namespace detail

JITWELD_END
