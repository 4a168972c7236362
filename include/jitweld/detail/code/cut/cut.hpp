// The result of cutting a PTX module for relocatable code: what each piece defines, copies and only declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/code/ptx/module.hpp"
#include "jitweld/detail/code/symbols/compiler_names.hpp"

JITWELD_BEGIN
namespace detail {

// A kernel with this much text has a piece of its own, and a smaller module is not cut.
inline constexpr std::size_t piece_bytes = std::size_t{24} << 10;

// The time that ptxas is expected to take, in instructions. One takes about 0.08 ms, and starting ptxas about 150.
using compile_cost = std::uint64_t;
inline constexpr std::size_t bytes_per_instruction = 35;
inline constexpr std::size_t data_bytes_per_instruction = 300;

// All that a cut depends on besides its module.
struct cut_rules {
  bool may_add_kernels = false;              // the final link can drop them
  std::vector<std::uint32_t> kept_static{};  // the variables whose names another input may have too

  bool operator==(const cut_rules& other) const {
    return may_add_kernels == other.may_add_kernels && kept_static == other.kept_static;
  }
};

// ptxas compiles a function within the launch bounds of all its callers. A stub stands for those in other pieces.
struct bounds_stub {
  std::uint32_t kernel = 0;  // whose bounds it has
  std::vector<std::uint32_t> callees;
};

struct cut_piece {
  std::vector<std::uint32_t> home;
  std::vector<std::uint32_t> copies = {};  // defined here as static, whatever other pieces do
  std::vector<bounds_stub> stubs = {};
  std::size_t size = 0;
  compile_cost cost = 0;
};

struct ptx_cut {
  cut_rules rules;
  std::vector<cut_piece> pieces;   // one without code comes first
  std::vector<bool> promoted;      // for each symbol: it is written as visible, so that other pieces can reach it
  std::vector<std::string> notes;  // why kernels stay together
  lazy<ptx_cut> next = {};         // of the same module, under other rules
};

// For each symbol. Every statement ends in a semicolon; an initialiser only has to be read.
inline std::vector<compile_cost> compile_costs(const ptx_module& source) {
  constexpr compile_cost per_kernel = 40;
  std::vector<compile_cost> costs(source.table.symbols.size());
  for (const ptx_item& item : source.items) {
    if (!item.defines) continue;
    const symbol_kind kind = source.table.symbols[item.symbol].kind;
    costs[item.symbol] += is_code_symbol(kind)
                              ? static_cast<compile_cost>(std::count(item.text.begin(), item.text.end(), ';'))
                              : item.text.size() / data_bytes_per_instruction;
    if (kind == symbol_kind::kernel) costs[item.symbol] += per_kernel;
  }
  return costs;
}

// What a batch of small kernels should cost. It is a power of two, so that few edits change it. Sixteen cores get two
// batches or more each.
constexpr compile_cost batch_cost_for(compile_cost total) {
  compile_cost cost = 256;
  while (cost < 2048 && cost * 64 <= total) cost *= 2;
  return cost;
}

// Whether a batch ends after this kernel. That is decided by its name, weighted by its cost, so that an edit moves few
// of the other cuts.
inline bool ends_batch(std::string_view kernel, compile_cost kernel_cost, compile_cost batch_cost,
                       compile_cost target) {
  return batch_cost >= 2 * target || hash(kernel) % target < kernel_cost;
}

}  // namespace detail

JITWELD_END
