// A PTX module as a list of declarations and the references between them.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/bytes.hpp"
#include "jitweld/detail/code/symbols/table.hpp"

JITWELD_BEGIN
namespace detail {

// A declaration or definition at module scope. The views point into the module's text.
struct ptx_item {
  std::uint32_t symbol = 0;
  bool defines = false;
  std::string_view text;
  std::string_view name;         // where the declaration has it
  std::string_view declaration;  // without linkage, body, initialiser and semicolon
};

// Above any limit that launch bounds give.
inline constexpr unsigned no_register_limit = 256;

// The routines that ptxas adds to a module for division and roots, by the instructions that may call them.
using helper_set = std::bitset<16>;

// What a definition holds that decides where it may be cut from its neighbours.
struct ptx_traits {
  unsigned register_limit = no_register_limit;  // from a kernel's launch bounds, which ptxas hands down to its callees
  helper_set helpers;
  unsigned conditional_branches = 0;
  bool calls_indirectly = false;
  bool has_several_results = false;  // ptxas then compiles the whole module without its ABI
  bool declares_shared = false;
  bool declares_state = false;  // a global or constant variable inside its body
  bool pinned = false;          // cannot be declared .extern elsewhere: an alias, a unified variable, one of a list
};

struct ptx_named_text {
  std::string_view name;
  std::string_view text;
};

struct ptx_cut;

struct ptx_module {
  bytes text;
  symbol_table table;
  std::vector<ptx_traits> traits;  // one for each symbol
  std::vector<ptx_item> items;
  std::vector<std::string_view> preamble;     // .version, .target, .address_size and module-wide .pragma
  std::vector<ptx_named_text> files;          // .file: index, and what follows it
  std::vector<ptx_named_text> debug_strings;  // .debug_str: label, and its bytes
  std::string unreadable;                     // why the symbols are unknown; the vendor then judges the text
  std::string indivisible;                    // why it must be compiled whole
  lazy<ptx_cut> cuts;                         // the first of a list
};

// Whether the symbol is a device function, or is a kernel that may call one, ptxas's own helpers included.
inline bool involves_calls(const ptx_module& source, std::uint32_t index) {
  const symbol_table::node& one = source.table.symbols[index];
  const auto is_function = [&source](std::uint32_t i) { return source.table.symbols[i].kind == symbol_kind::function; };
  return is_function(index) || source.traits[index].helpers.any() || source.traits[index].calls_indirectly ||
         (one.kind == symbol_kind::kernel && any_of(one.uses, is_function));
}

}  // namespace detail

JITWELD_END
