// Choosing one copy of each weak function or variable whose address is taken.
//
// The vendor's linker mishandles an address in an input whose copy it discards. It forgets that the function's address
// was taken, and then removes the function, or gives the kernels that call through the pointer too few registers. In
// constant memory it leaves the pointer null, also one to a variable. The address of an .extern name is always right,
// so the other copies in PTX become declarations. Names that are only called or accessed are left to the linker.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jitweld/detail/code/ptx/instructions.hpp"

JITWELD_BEGIN
namespace detail {

struct weak_input {
  const symbol_table* table = nullptr;  // null where the symbols cannot be read
  const ptx_module* ptx = nullptr;      // null for a cubin
};

// For each input, the symbols whose definitions must go; empty if none must.
using discarded_copies = std::vector<std::vector<bool>>;

class weak_resolver {
 public:
  // `max_registers` is the link's limit, or 0.
  static discarded_copies resolve(const std::vector<weak_input>& inputs, unsigned max_registers) {
    weak_resolver resolver(inputs, max_registers);
    discarded_copies discarded(inputs.size());
    for (const auto& [name, copies] : resolver.copies_of_addressed_symbols()) {
      if (copies.size() < 2 || resolver.is_safe(copies)) continue;
      const copy* const kept = resolver.choose(copies);
      for (const copy& one : copies) {
        if (&one == kept || !resolver.is_removable(one)) continue;
        discarded[one.input].resize(inputs[one.input].table->symbols.size());
        discarded[one.input][one.symbol] = true;
      }
    }
    return discarded;
  }

 private:
  struct copy {
    std::size_t input;
    std::uint32_t symbol;
    bool in_constant;  // its input holds its address in constant memory
  };

  weak_resolver(const std::vector<weak_input>& inputs, unsigned max_registers)
      : inputs_(inputs),
        max_registers_(max_registers == 0 ? no_register_limit : max_registers),
        limits_(inputs.size()) {}

  // The definitions, in order, of each name whose address is taken where it is defined.
  std::unordered_map<std::string_view, std::vector<copy>> copies_of_addressed_symbols() const {
    std::unordered_map<std::string_view, std::vector<copy>> copies;
    std::vector<std::unordered_set<std::uint32_t>> in_constants(inputs_.size());
    const auto for_each_definition = [this](const auto& visit) {
      for (std::size_t input = 0; input < inputs_.size(); ++input) {
        const symbol_table* table = inputs_[input].table;
        for (std::uint32_t i = 0; table != nullptr && i < table->symbols.size(); ++i) {
          if (table->symbols[i].defined) visit(input, i, table->symbols[i]);
        }
      }
    };
    for_each_definition([&](std::size_t input, std::uint32_t /*index*/, const symbol_table::node& one) {
      if (one.address_taken) copies.try_emplace(one.name);
      if (one.kind != symbol_kind::constant) return;
      for (const std::uint32_t target : one.addresses) {
        copies.try_emplace(inputs_[input].table->symbols[target].name);
        in_constants[input].insert(target);
      }
    });
    if (copies.empty()) return copies;
    for_each_definition([&](std::size_t input, std::uint32_t index, const symbol_table::node& one) {
      const auto found = one.binding == symbol_binding::local ? copies.end() : copies.find(one.name);
      if (found != copies.end()) found->second.push_back({input, index, in_constants[input].count(index) != 0});
    });
    return copies;
  }

  const symbol_table::node& symbol_of(const copy& one) const { return inputs_[one.input].table->symbols[one.symbol]; }

  // Whether the link is right whichever copy the linker picks. It then picks, as only it knows their registers.
  bool is_safe(const std::vector<copy>& copies) const {
    return !any_of(copies, [&](const copy& one) {
      return !symbol_of(one).address_taken || (one.in_constant && &one != &copies.front());
    });
  }

  bool is_removable(const copy& one) const {
    const ptx_module* ptx = inputs_[one.input].ptx;
    const symbol& definition = symbol_of(one);
    return ptx != nullptr && definition.binding == symbol_binding::weak && definition.kind != symbol_kind::kernel &&
           !ptx->traits[one.symbol].pinned;
  }

  unsigned limit_of(const copy& one) {
    const ptx_module* ptx = inputs_[one.input].ptx;
    if (ptx == nullptr || symbol_of(one).kind != symbol_kind::function) return no_register_limit;
    if (limits_[one.input].empty()) limits_[one.input] = register_limits(*ptx);
    return std::min(limits_[one.input][one.symbol], max_registers_);
  }

  // Bounds that leave a thread every register rank after none at all, as ptxas then spends registers more freely.
  unsigned rank_of(const copy& one) {
    constexpr unsigned all_registers = 255;
    return limit_of(one) == all_registers ? no_register_limit + 1 : limit_of(one);
  }

  // A strong definition; or else a copy that cannot be removed, if it fits every kernel's launch bounds; or else the
  // first copy under the tightest bounds.
  const copy* choose(const std::vector<copy>& copies) {
    const copy* tightest = &copies.front();
    for (const copy& one : copies) {
      if (symbol_of(one).binding == symbol_binding::strong) return &one;
      if (rank_of(one) < rank_of(*tightest)) tightest = &one;
    }
    for (const copy& one : copies) {
      const unsigned registers = inputs_[one.input].ptx == nullptr ? symbol_of(one).registers : limit_of(one);
      if (!is_removable(one) && registers <= limit_of(*tightest)) return &one;
    }
    return tightest;
  }

  const std::vector<weak_input>& inputs_;
  unsigned max_registers_;
  std::vector<std::vector<unsigned>> limits_;  // for each input, from its first use
};

}  // namespace detail

JITWELD_END
