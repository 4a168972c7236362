// Cutting a self-contained module into pieces that are each a whole program with the module's layout.
//
// Every piece has all the variables and driver functions, in order, so ptxas lays them out alike. What is left of the
// layout depends on which kernel is the first to use a driver function or an array of dynamic shared memory. A piece
// that lacks such a kernel has a stub in its place, which uses the same things.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/whole_program.hpp"
#include "jitweld/detail/code/ptx/lexer.hpp"

JITWELD_BEGIN
namespace detail {

// Line information records the PTX itself with its line numbers, so a piece then keeps every line as it is.
enum class piece_lines : unsigned char { compacted, in_place };

struct layout_stub {
  std::uint32_t kernel = 0;         // that it stands for
  std::vector<std::uint32_t> uses;  // driver functions and dynamic shared arrays
};

struct program_piece {
  std::vector<std::uint32_t> kernels;
  std::vector<std::uint32_t> functions;  // what they call; several pieces may have one
  compile_cost cost = 0;
};

struct program_cut {
  std::vector<std::uint32_t>
      kernels;  // in the order in which ptxas compiles them: the last that is declared comes first
  std::vector<program_piece> pieces;
  std::vector<layout_stub> stubs;
  piece_lines lines = piece_lines::compacted;
  // Large arrays take ptxas long to read. If any are listed, the first piece has them whole and has no kernel, and the
  // others have only the first value of each.
  std::vector<const ptx_item*> large_arrays;
};

// The definition of an array up to the end of its first value. Unset unless it has one dimension, whose size is given.
inline std::optional<std::string_view> with_first_value_only(const ptx_item& array) {
  const auto name_offset = static_cast<std::size_t>(array.name.data() - array.text.data());
  ptx_lexer tokens(array.text.substr(name_offset));
  tokens.next();
  const bool is_flat_list = tokens.accept("[") && leading_number(tokens.next()) && tokens.accept("]") &&
                            tokens.accept("=") && tokens.accept("{");
  if (!is_flat_list || !leading_number(tokens.next()) || tokens.peek() != ",") return std::nullopt;
  return array.text.substr(0, name_offset + tokens.end());
}

class program_cutter {
 public:
  // Depends on its arguments alone, and views the module, which why_program_stays_whole() has passed.
  static program_cut cut(const ptx_module& source, piece_lines lines) {
    program_cutter cutter(source);
    cutter.cut_.lines = lines;
    if (lines == piece_lines::compacted) cutter.find_large_arrays();
    cutter.deal_kernels();
    cutter.add_functions();
    cutter.choose_stubs();
    return std::move(cutter.cut_);
  }

 private:
  explicit program_cutter(const ptx_module& source)
      : source_(source), symbols_(source.table.symbols), reach_(symbols_.size()) {
    for (auto index = static_cast<std::uint32_t>(symbols_.size()); index-- != 0;) {
      if (symbols_[index].kind != symbol_kind::kernel || !symbols_[index].defined) continue;
      cut_.kernels.push_back(index);
      reach_[index] = reach_of(index);
    }
  }

  bool is_defined_function(std::uint32_t index) const {
    return symbols_[index].kind == symbol_kind::function && symbols_[index].defined;
  }

  // All that the code names, and that its callees name in turn, nearest first.
  std::vector<std::uint32_t> reach_of(std::uint32_t code) const {
    std::vector<std::uint32_t> reached;
    std::unordered_set<std::uint32_t> seen;
    const auto add_uses_of = [&](std::uint32_t user) {
      for (const std::uint32_t used : symbols_[user].uses) {
        if (seen.insert(used).second) reached.push_back(used);
      }
    };
    add_uses_of(code);
    for (std::size_t next = 0; next < reached.size(); ++next) {
      if (is_defined_function(reached[next])) add_uses_of(reached[next]);
    }
    return reached;
  }

  // No code depends on the values of a global variable, as the host may change them.
  void find_large_arrays() {
    constexpr std::size_t least_array_bytes = 2 << 10;
    constexpr std::size_t least_total_bytes = 32 << 10;
    std::vector<const ptx_item*> arrays;
    std::size_t total = 0;
    for (const ptx_item& item : source_.items) {
      const symbol_table::node& variable = symbols_[item.symbol];
      if (variable.kind != symbol_kind::global || item.text.size() < least_array_bytes || !variable.uses.empty())
        continue;
      if (!with_first_value_only(item)) continue;
      arrays.push_back(&item);
      total += item.text.size();
    }
    if (total < least_total_bytes) return;
    cut_.large_arrays = std::move(arrays);
    cut_.pieces.push_back({{}, {}, total / data_bytes_per_instruction});
  }

  // ptxas compiles a function anew for each kernel that calls it.
  std::vector<compile_cost> kernel_costs() const {
    const std::vector<compile_cost> own = compile_costs(source_);
    std::vector<compile_cost> costs(symbols_.size());
    for (const std::uint32_t kernel : cut_.kernels) {
      costs[kernel] = own[kernel];
      for (const std::uint32_t used : reach_[kernel]) costs[kernel] += is_defined_function(used) ? own[used] : 0;
    }
    return costs;
  }

  void deal_kernels() {
    const std::vector<compile_cost> costs = kernel_costs();
    const compile_cost target = batch_cost_for(std::accumulate(costs.begin(), costs.end(), compile_cost{0}));
    program_piece batch;
    for (const ptx_item& item : source_.items) {
      const std::uint32_t kernel = item.symbol;
      if (!item.defines || symbols_[kernel].kind != symbol_kind::kernel) continue;
      if (item.text.size() >= piece_bytes || costs[kernel] >= target) {
        cut_.pieces.push_back({{kernel}, {}, costs[kernel]});
        continue;
      }
      batch.kernels.push_back(kernel);
      batch.cost += costs[kernel];
      if (ends_batch(symbols_[kernel].name, costs[kernel], batch.cost, target))
        cut_.pieces.push_back(std::exchange(batch, {}));
    }
    if (!batch.kernels.empty()) cut_.pieces.push_back(std::move(batch));
  }

  // A function that no kernel calls gives no code. The first piece has it all the same, so that ptxas still checks it.
  void add_functions() {
    std::vector<bool> is_called(symbols_.size());
    std::vector<std::set<std::uint32_t>> needed(cut_.pieces.size());
    for (std::size_t i = 0; i < cut_.pieces.size(); ++i) {
      for (const std::uint32_t kernel : cut_.pieces[i].kernels) {
        needed[i].insert(reach_[kernel].begin(), reach_[kernel].end());
        for (const std::uint32_t used : reach_[kernel]) is_called[used] = true;
      }
    }
    if (!needed.empty()) {
      std::vector<bool> is_spare(symbols_.size());
      for (std::uint32_t i = 0; i < symbols_.size(); ++i) is_spare[i] = is_defined_function(i) && !is_called[i];
      mark_used(source_.table, is_spare);
      for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
        if (is_spare[i]) needed.front().insert(i);
      }
    }
    for (std::size_t i = 0; i < cut_.pieces.size(); ++i) {
      std::copy_if(needed[i].begin(), needed[i].end(), std::back_inserter(cut_.pieces[i].functions),
                   [this](std::uint32_t index) { return is_defined_function(index); });
    }
  }

  // Constant bank 4 holds the addresses of the driver functions of the first kernel that is compiled, then those of all
  // global variables, and then those of the other driver functions, as they are met.
  void choose_stubs() {
    const bool calls_driver =
        any_of(symbols_, [](const symbol_table::node& one) { return one.used && is_driver_function(one); });
    std::vector<bool> is_met(symbols_.size());
    for (const std::uint32_t kernel : cut_.kernels) {
      layout_stub stub{kernel, {}};
      bool decides_layout = calls_driver && kernel == cut_.kernels.front();
      for (const std::uint32_t used : reach_[kernel]) {
        if (!is_driver_function(symbols_[used]) && !is_dynamic_shared(symbols_[used])) continue;
        stub.uses.push_back(used);
        decides_layout = decides_layout || !is_met[used];
        is_met[used] = true;
      }
      if (decides_layout) cut_.stubs.push_back(std::move(stub));
    }
  }

  const ptx_module& source_;
  const std::vector<symbol_table::node>& symbols_;
  std::vector<std::vector<std::uint32_t>> reach_;  // for each kernel, at its index
  program_cut cut_;
};

}  // namespace detail

JITWELD_END
