// The few facts about PTX instructions and launch bounds that decide how a module may be compiled.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/base/binary.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/ptx/types.hpp"

JITWELD_BEGIN
namespace detail {

// Reads the qualifiers that follow an opcode: ".rn.f64".
inline std::string_view read_qualifiers(ptx_lexer& tokens) {
  const std::string_view first = tokens.before_dot() ? tokens.next() : std::string_view{};
  std::size_t size = first.size();
  while (tokens.before_dot()) size += tokens.next().size();
  return {first.data(), size};
}

inline bool may_call_helper(std::string_view opcode) {
  return opcode == "div" || opcode == "rem" || opcode == "rcp" || opcode == "sqrt" || opcode == "rsqrt";
}

// Approximate single precision and 32-bit integer division are inlined.
inline helper_set helpers_of(std::string_view opcode, std::string_view qualifiers) {
  const std::size_t operation = opcode == "div" ? 0 : opcode == "rem" ? 1 : opcode == "rcp" ? 2 : 3;
  const bool is_single = ends_with(qualifiers, ".f32");
  if (is_single && (contains(qualifiers, ".approx") || contains(qualifiers, ".full"))) return {};
  if (!is_single && ends_with(qualifiers, "32")) return {};
  const std::size_t type = is_single ? 0 : ends_with(qualifiers, ".f64") ? 1 : ends_with(qualifiers, "64") ? 2 : 3;
  return helper_set().set(4 * operation + type);
}

// The performance directives of a kernel.
struct launch_bounds {
  std::uint64_t max_registers = 0;  // 0 where the directive is absent
  std::uint64_t threads = 0;
  std::uint64_t blocks = 0;

  // `tokens` is just past `word`, which may be any token of a function's head.
  void read(std::string_view word, ptx_lexer tokens) {
    if (word == ".maxnreg") max_registers = ptx_number(tokens.next());
    if (word == ".minnctapersm") blocks = ptx_number(tokens.next());
    if (word != ".maxntid" && word != ".reqntid") return;
    threads = ptx_number(tokens.next());
    while (tokens.accept(",")) threads *= ptx_number(tokens.next());
  }

  // A multiprocessor has 65,536 registers, dealt to warps in fours and to threads in eights.
  unsigned register_limit() const {
    if (max_registers == 0 && threads == 0 && blocks == 0) return no_register_limit;
    const std::uint64_t warps = round_up(round_up(threads, 32) / 32 * std::max<std::uint64_t>(blocks, 1), 4);
    const std::uint64_t by_occupancy = warps == 0 ? 255 : 2048 / warps / 8 * 8;
    return static_cast<unsigned>(
        std::min<std::uint64_t>({255, by_occupancy, max_registers == 0 ? 255 : max_registers}));
  }
};

// For each symbol, the tightest register limit of the kernels that can reach it within the module.
inline std::vector<unsigned> register_limits(const ptx_module& source) {
  const auto& symbols = source.table.symbols;
  std::vector<std::uint32_t> bounded;
  for (std::uint32_t i = 0; i < symbols.size(); ++i) {
    if (source.traits[i].register_limit != no_register_limit) bounded.push_back(i);
  }
  const auto limit_of = [&source](std::uint32_t kernel) { return source.traits[kernel].register_limit; };
  std::stable_sort(bounded.begin(), bounded.end(), [&](auto x, auto y) { return limit_of(x) < limit_of(y); });

  std::vector<unsigned> limits(symbols.size(), no_register_limit);
  bool pointers_followed = false;
  for (const std::uint32_t kernel : bounded) {
    for (std::vector<std::uint32_t> pending{kernel}; !pending.empty();) {
      const std::uint32_t next = pending.back();
      pending.pop_back();
      if (limits[next] != no_register_limit) continue;
      limits[next] = limit_of(kernel);
      pending.insert(pending.end(), symbols[next].uses.begin(), symbols[next].uses.end());
      if (!source.traits[next].calls_indirectly || std::exchange(pointers_followed, true)) continue;
      for (std::uint32_t i = 0; i < symbols.size(); ++i) {
        if (symbols[i].address_taken) pending.push_back(i);
      }
    }
  }
  return limits;
}

}  // namespace detail

JITWELD_END
