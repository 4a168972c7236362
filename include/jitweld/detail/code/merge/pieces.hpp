// The cubins of the pieces of one module, and which of them has each kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/merge/read.hpp"
#include "jitweld/detail/code/symbols/table.hpp"

JITWELD_BEGIN
namespace detail {

struct piece_kernel {
  std::string name;
  std::size_t piece = 0;
};

struct piece_set {
  std::vector<named_cubin> cubins;
  std::vector<piece_kernel> kernels;  // in the order in which ptxas compiles the module; stubs are not listed
};

// ptxas numbers its own routines, such as $__internal_3_$__cuda_sm20_div_u64, in the order in which it compiles their
// kernels. This gives each the number that one run over the module would.
inline void renumber_internal_routines(piece_set& pieces) {
  constexpr std::string_view prefix = "$__internal_";
  std::unordered_map<std::string_view, std::vector<std::string>> routines;  // by kernel
  for (const named_cubin& cubin : pieces.cubins) {
    for (const named_symbol& symbol : cubin.find(".symtab")->symbols) {
      if (starts_with(symbol.name, prefix)) routines[symbol.kernel].push_back(symbol.name);
    }
  }
  if (routines.empty()) return;

  std::vector<std::unordered_map<std::string, std::string>> new_names(pieces.cubins.size());
  std::size_t number = 0;
  for (const piece_kernel& kernel : pieces.kernels) {
    for (const std::string& name : routines[kernel.name])
      new_names[kernel.piece][name] = cat({prefix, number++, "_", after(after(name, prefix), "_")});
  }
  for (std::size_t i = 0; i < pieces.cubins.size(); ++i) {
    const auto rename = [&names = new_names[i]](std::string& name) {
      if (const auto found = names.find(name); found != names.end()) name = found->second;
    };
    for (named_section& section : pieces.cubins[i].sections) {
      for (named_symbol& symbol : section.symbols) rename(symbol.name);
      for (named_relocation& relocation : section.relocations) rename(relocation.symbol);
      for (named_attribute& attribute : section.attributes)
        std::for_each(attribute.symbols.begin(), attribute.symbols.end(), rename);
      for (named_call& call : section.calls) {
        rename(call.caller);
        rename(call.callee);
      }
    }
  }
}

// Checks that each kernel is in exactly one piece, and that every piece has its kernels in the order of `kernels`.
inline result<piece_set> read_pieces(const std::vector<bytes>& cubins, const std::vector<std::string>& kernels) {
  constexpr std::size_t no_piece = npos;
  piece_set pieces;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const std::string& name : kernels) {
    positions.emplace(name, pieces.kernels.size());
    pieces.kernels.push_back({name, no_piece});
  }
  for (const bytes& cubin : cubins) {
    result<named_cubin> model = cubin_reader::read(cubin);
    if (!model) return model.error();
    std::size_t earliest = 0;
    for (const named_section& section : model->sections) {
      if (section.role != section_role::code || section.is_mercury() || is_stub(section.kernel)) continue;
      const auto position = positions.find(section.kernel);
      if (position == positions.end() || position->second < earliest ||
          pieces.kernels[position->second].piece != no_piece)
        return merge_refusal({"ptxas did not compile the kernel ", section.kernel, " where it was expected"});
      earliest = position->second;
      pieces.kernels[earliest].piece = pieces.cubins.size();
    }
    pieces.cubins.push_back(std::move(*model));
  }
  for (const piece_kernel& kernel : pieces.kernels) {
    if (kernel.piece == no_piece) return merge_refusal({"no piece has the kernel ", kernel.name});
  }
  if (pieces.kernels.empty()) return merge_refusal({"it has no kernel"});
  renumber_internal_routines(pieces);
  return pieces;
}

}  // namespace detail

JITWELD_END
