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

#include "jitweld/core/hash.hpp"
#include "jitweld/inspect/ptx_module.hpp"

JITWELD_BEGIN
namespace detail {

// Starting ptxas costs about as much as compiling half of this, so smaller groups are compiled together.
inline constexpr std::size_t piece_bytes = std::size_t{24} << 10;

struct ptx_cut {
  vector<vector<std::uint32_t>> pieces;  // the symbols at home in each
  vector<std::size_t> sizes;
  std::vector<std::string> notes;  // why kernels stay together
};

class ptx_cutter {
 public:
  // Depends on the module alone. An edit moves no cut but the one after the edited group.
  static ptx_cut cut(const ptx_module& source) {
    ptx_cutter cutter(source);
    cutter.find_capped();
    cutter.find_shared_users();
    cutter.bind();
    return cutter.batch();
  }

 private:
  explicit ptx_cutter(const ptx_module& source)
      : source_(source), symbols_(source.table.symbols), groups_(symbols_.size()), kernels_(symbols_.size()) {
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

  void find_capped() {
    for (const ptx_traits& traits : source_.traits) capped_.push_back(traits.caps_registers);
    mark_used(source_.table, capped_);
  }

  void find_shared_users() {
    vector<vector<std::uint32_t>> users(count());
    for (std::uint32_t i = 0; i < count(); ++i) {
      uses_shared_.push_back(is(i, symbol_kind::shared) || source_.traits[i].declares_shared);
      for (const std::uint32_t used : symbols_[i].uses) users[used].push_back(i);
    }
    flood(uses_shared_, [&users](std::uint32_t i) -> const vector<std::uint32_t>& { return users[i]; });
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
    if (capped_[user]) return "a kernel's launch bounds limit its registers";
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
      if (capped_[i] && source_.traits[i].calls_indirectly) {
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

  ptx_cut batch() {
    vector<std::size_t> sizes(count());
    vector<bool> has_code(count());
    for (const ptx_item& item : source_.items) {
      if (!item.defines) continue;
      sizes[group_of(item.symbol)] += item.text.size();
      if (is_code_symbol(symbols_[item.symbol].kind)) has_code[group_of(item.symbol)] = true;
    }
    // Variables without code, and declared ones that nothing uses, which the linker still checks, open the first batch.
    vector<vector<std::uint32_t>> members(count());
    vector<std::uint32_t> open;
    std::size_t open_size = 0;
    for (std::uint32_t i = 0; i < count(); ++i) {
      const bool is_idle = !symbols_[i].defined && !symbols_[i].used && !is_code_symbol(symbols_[i].kind);
      if (symbols_[i].defined || is_idle) (has_code[group_of(i)] ? members[group_of(i)] : open).push_back(i);
      if (!has_code[i]) open_size += sizes[i];
    }

    ptx_cut done{{}, {}, std::move(notes_)};
    const auto close = [&done](vector<std::uint32_t>& piece, std::size_t& size) {
      done.pieces.push_back(std::move(piece));
      done.sizes.push_back(size);
      piece = {};
      size = 0;
    };
    for (std::uint32_t group = 0; group < count(); ++group) {
      if (members[group].empty()) continue;
      if (sizes[group] >= piece_bytes) {
        close(members[group], sizes[group]);
        continue;
      }
      open.append(members[group].begin(), members[group].end());
      open_size += sizes[group];
      // A group ends its batch with a chance that grows with its size, drawn from its name and not its position.
      if (hash(name_of(members[group])) % piece_bytes < sizes[group]) close(open, open_size);
    }
    if (!open.empty()) close(open, open_size);
    return done;
  }

  std::string_view name_of(const vector<std::uint32_t>& group) const {
    for (const std::uint32_t index : group) {
      if (is_code_symbol(symbols_[index].kind)) return symbols_[index].name;
    }
    return {};
  }

  const ptx_module& source_;
  const vector<symbol_table::node>& symbols_;
  vector<std::uint32_t> groups_;  // union-find
  vector<bool> kernels_;          // whether a group has a kernel
  vector<bool> capped_;
  vector<bool> uses_shared_;
  std::vector<std::string> notes_;
};

}  // namespace detail

JITWELD_END
