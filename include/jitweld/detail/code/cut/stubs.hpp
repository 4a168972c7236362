// Kernels that carry launch bounds to the functions of a piece, and that the final link drops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/cut.hpp"
#include "jitweld/detail/code/ptx/edit.hpp"
#include "jitweld/detail/code/ptx/types.hpp"

JITWELD_BEGIN
namespace detail {

inline bool could_match_a_stub(std::string_view name) { return name.find_first_not_of("$0123456789") == npos; }

// The directives after a kernel's parameters.
inline std::string bounds_text(const ptx_item& kernel) {
  const char* end = kernel.declaration.data() + kernel.declaration.size();
  const char* start = kernel.name.data() + kernel.name.size();
  const std::string rest = on_one_line({start, static_cast<std::size_t>(end - start)});
  return std::string(trim(std::string_view(rest).substr(rest.rfind(')') + 1)));
}

// A block that declares the function's results and parameters, and calls it.
inline std::string call_text(const ptx_item& function) {
  std::string declarations;
  ptx_lexer tokens(function.declaration);
  const auto read_list = [&] {
    const std::size_t start = tokens.end();
    ptx_parameters list;
    read_parameters(tokens, list);
    if (list.names.empty()) return std::string();
    const std::string text = on_one_line(function.declaration.substr(start, tokens.start() - start));
    declarations += replace_all(after(text, "("), ",", ";") + "; ";
    return cat({"(", join({list.names.begin(), list.names.end()}), ")"});
  };
  tokens.next();
  const std::string results = read_list();
  tokens.next();
  const std::string arguments = read_list();
  return cat({"{ ", declarations, "call ", results, results.empty() ? "" : ", ", function.name,
              arguments.empty() ? "" : ", ", arguments, "; }\n"});
}

// Gives each piece a stub for every set of bounds that reaches one of its functions only from other pieces.
inline void add_stubs(const ptx_module& source, std::vector<cut_piece>& pieces) {
  const std::vector<symbol_table::node>& symbols = source.table.symbols;
  std::vector<std::vector<std::uint32_t>> callees(symbols.size());
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    for (const std::uint32_t used : symbols[i].uses) {
      if (symbols[used].kind == symbol_kind::function && symbols[used].defined) callees[i].push_back(used);
    }
  }
  std::map<std::string, std::vector<std::uint32_t>> kernels_by_bounds;
  for (const ptx_item& item : source.items) {
    if (item.defines && source.traits[item.symbol].register_limit != no_register_limit && !callees[item.symbol].empty())
      kernels_by_bounds[bounds_text(item)].push_back(item.symbol);
  }
  const std::vector<std::uint32_t> none;
  for (const auto& [bounds, kernels] : kernels_by_bounds) {
    const auto reach_within = [&, &roots = kernels](const std::vector<bool>& present) {
      std::vector<bool> reached(symbols.size());
      for (const std::uint32_t kernel : roots) reached[kernel] = present[kernel];
      flood(reached,
            [&](std::uint32_t i) -> const std::vector<std::uint32_t>& { return present[i] ? callees[i] : none; });
      return reached;
    };
    const std::vector<bool> in_module = reach_within(std::vector<bool>(symbols.size(), true));
    for (cut_piece& piece : pieces) {
      std::vector<std::uint32_t> members = piece.home;
      append(members, piece.copies);
      std::vector<bool> present(symbols.size());
      for (const std::uint32_t member : members) present[member] = true;
      const std::vector<bool> in_piece = reach_within(present);
      bounds_stub stub{kernels.front(), {}};
      for (const std::uint32_t member : members) {
        if (in_module[member] && !in_piece[member] && !symbols[member].address_taken) stub.callees.push_back(member);
      }
      if (!stub.callees.empty()) piece.stubs.push_back(std::move(stub));
    }
  }
}

}  // namespace detail

JITWELD_END
