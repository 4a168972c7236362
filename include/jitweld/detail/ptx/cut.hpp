// The result of cutting a PTX module: what each piece defines, copies and only declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/ptx/module.hpp"

JITWELD_BEGIN
namespace detail {

// A kernel with this much text has a piece of its own, and a smaller module is not cut.
inline constexpr std::size_t piece_bytes = std::size_t{24} << 10;

// The time that ptxas is expected to take, in instructions. One takes about 0.08 ms, and starting ptxas about 150.
using compile_cost = std::uint64_t;
inline constexpr std::size_t bytes_per_instruction = 35;

// All that a cut depends on besides its module.
struct cut_rules {
  bool whole_program = false;
  bool may_add_kernels = false;              // the final link can drop them
  std::vector<std::uint32_t> kept_static{};  // the variables whose names another input may have too

  bool operator==(const cut_rules& other) const {
    return whole_program == other.whole_program && may_add_kernels == other.may_add_kernels &&
           kept_static == other.kept_static;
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

constexpr bool is_device_variable(symbol_kind kind) {
  return kind == symbol_kind::global || kind == symbol_kind::constant;
}

inline constexpr std::string_view literal_prefixes[] = {"$str", "__unnamed_", "_$_str"};

// A string or a table that its producer has numbered. Neither the host nor another input can know its name.
inline bool is_literal(const symbol& one) {
  return one.binding == symbol_binding::local && one.kind == symbol_kind::global &&
         any_of(literal_prefixes, [&one](std::string_view prefix) {
           return starts_with(one.name, prefix) && one.name.find_first_not_of("$_0123456789", prefix.size()) == npos;
         });
}

// The definitions of the constants, in the order in which ptxas lays out a whole program: the static ones come last.
inline std::vector<const ptx_item*> constants_in_order(const ptx_module& source) {
  std::vector<const ptx_item*> constants;
  for (const ptx_item& item : source.items) {
    if (item.defines && source.table.symbols[item.symbol].kind == symbol_kind::constant) constants.push_back(&item);
  }
  std::stable_partition(constants.begin(), constants.end(), [&source](const ptx_item* item) {
    return source.table.symbols[item->symbol].binding != symbol_binding::local;
  });
  return constants;
}

// For each symbol. Every statement ends in a semicolon; an initialiser only has to be read.
inline std::vector<compile_cost> compile_costs(const ptx_module& source) {
  constexpr compile_cost per_kernel = 40;
  constexpr std::size_t data_per_instruction = 300;
  std::vector<compile_cost> costs(source.table.symbols.size());
  for (const ptx_item& item : source.items) {
    if (!item.defines) continue;
    const symbol_kind kind = source.table.symbols[item.symbol].kind;
    costs[item.symbol] += is_code_symbol(kind)
                              ? static_cast<compile_cost>(std::count(item.text.begin(), item.text.end(), ';'))
                              : item.text.size() / data_per_instruction;
    if (kind == symbol_kind::kernel) costs[item.symbol] += per_kernel;
  }
  return costs;
}

}  // namespace detail

JITWELD_END
