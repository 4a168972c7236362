// Deciding where a PTX module can be cut, so that its pieces compile to the machine code of the whole.
//
// Every definition has one home. A reference may cross pieces, as an .extern, only where ptxas makes nothing of
// having the definition at hand: a visible global or constant variable, or a weak function.
#pragma once

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "jitweld/core/hash.hpp"
#include "jitweld/inspect/ptx_module.hpp"

JITWELD_BEGIN
namespace detail {

// Starting ptxas costs about as much as compiling half of this, so smaller groups are compiled together.
inline constexpr std::size_t piece_bytes = std::size_t{24} << 10;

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
    cutter.find_capped();
    cutter.find_shared_users();
    cutter.bind();
    return cutter.batch();
  }

 private:
  explicit ptx_cutter(const ptx_module& source)
      : source_(source), symbols_(source.table.symbols), groups_(symbols_.size()), kernels_(symbols_.size()) {
    std::iota(groups_.begin(), groups_.end(), 0U);
    for (std::uint32_t i = 0; i < count(); ++i) kernels_[i] = symbols_[i].defined && is(i, symbol_kind::kernel);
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

  // Marks all that the marked symbols lead to.
  template <class Edges>
  void flood(std::vector<bool>& marked, Edges edges_of) const {
    std::vector<std::uint32_t> pending;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (marked[i]) pending.push_back(i);
    }
    while (!pending.empty()) {
      const std::uint32_t next = pending.back();
      pending.pop_back();
      for (const std::uint32_t other : edges_of(next)) {
        if (!marked[other]) pending.push_back(other);
        marked[other] = true;
      }
    }
  }

  void find_capped() {
    for (const ptx_traits& traits : source_.traits) capped_.push_back(traits.caps_registers);
    flood(capped_, [this](std::uint32_t i) -> const auto& { return symbols_[i].uses; });
  }

  void find_shared_users() {
    std::vector<std::vector<std::uint32_t>> users(count());
    for (std::uint32_t i = 0; i < count(); ++i) {
      uses_shared_.push_back(is(i, symbol_kind::shared) || source_.traits[i].declares_shared);
      for (const std::uint32_t used : symbols_[i].uses) users[used].push_back(i);
    }
    flood(uses_shared_, [&users](std::uint32_t i) -> const auto& { return users[i]; });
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
    std::vector<std::size_t> sizes(count());
    std::vector<bool> has_code(count());
    for (const ptx_item& item : source_.items) {
      if (!item.defines) continue;
      sizes[group_of(item.symbol)] += item.text.size();
      if (is_code_symbol(symbols_[item.symbol].kind)) has_code[group_of(item.symbol)] = true;
    }
    // Variables without code, and declared ones that nothing uses, which the linker still checks, open the first batch.
    std::vector<std::vector<std::uint32_t>> members(count());
    std::vector<std::uint32_t> open;
    std::size_t open_size = 0;
    for (std::uint32_t i = 0; i < count(); ++i) {
      const bool is_idle = !symbols_[i].defined && !symbols_[i].used && !is_code_symbol(symbols_[i].kind);
      if (symbols_[i].defined || is_idle) (has_code[group_of(i)] ? members[group_of(i)] : open).push_back(i);
      if (!has_code[i]) open_size += sizes[i];
    }

    ptx_cut done{{}, {}, std::move(notes_)};
    const auto close = [&done](std::vector<std::uint32_t>& piece, std::size_t& size) {
      done.pieces.push_back(std::exchange(piece, {}));
      done.sizes.push_back(std::exchange(size, 0));
    };
    for (std::uint32_t group = 0; group < count(); ++group) {
      if (members[group].empty()) continue;
      if (sizes[group] >= piece_bytes) {
        close(members[group], sizes[group]);
        continue;
      }
      open.insert(open.end(), members[group].begin(), members[group].end());
      open_size += sizes[group];
      // A group ends its batch with a chance that grows with its size, drawn from its name and not its position.
      if (hash(name_of(members[group])) % piece_bytes < sizes[group]) close(open, open_size);
    }
    if (!open.empty()) close(open, open_size);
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
  std::vector<bool> capped_;
  std::vector<bool> uses_shared_;
  std::vector<std::string> notes_;
};

}  // namespace detail

JITWELD_END
