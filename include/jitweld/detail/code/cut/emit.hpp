// Writing one piece of a cut module as PTX for relocatable code: it declares what other pieces define.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/code/cut/piece_text.hpp"
#include "jitweld/detail/code/cut/stubs.hpp"

JITWELD_BEGIN
namespace detail {

// Made once for a module; write() is thread-safe.
class ptx_piece_writer {
 public:
  // `unit` tells the module from the others of its link.
  ptx_piece_writer(const ptx_module& source, const ptx_cut& cut, std::size_t unit = 0)
      : source_(source),
        items_(source.table.symbols.size()),
        promoted_(cut.promoted),
        copier_(source, literal_names::renumbered) {
    for (std::uint32_t i = 0; i < source.items.size(); ++i) items_[source.items[i].symbol].push_back(i);
    std::unordered_map<std::uint64_t, std::size_t> repeats;
    for (const ptx_item& item : source.items) {
      const symbol& one = source.table.symbols[item.symbol];
      if (!item.defines) continue;
      if (!promoted_[item.symbol] || !is_literal(one)) continue;
      // A literal that other pieces name is called after its content, which an edit elsewhere does not change.
      const std::uint64_t digest =
          hash(item.text.substr(static_cast<std::size_t>(item.name.data() - item.text.data()) + item.name.size()));
      copier_.rename(one.name, cat({"$str$", hex(digest), "$", unit, "$", repeats[digest]++}));
    }
  }

  ptx_piece write(const cut_piece& piece) const {
    const std::unordered_set<std::uint32_t> at_home(piece.home.begin(), piece.home.end());
    std::unordered_set<std::uint32_t> present = at_home;
    present.insert(piece.copies.begin(), piece.copies.end());
    piece_draft out;
    copier_.copy_preamble(out);
    for (const std::uint32_t index : items_of(present)) {
      const ptx_item& item = source_.items[index];
      const symbol& one = source_.table.symbols[item.symbol];
      if (one.defined && present.count(item.symbol) == 0) {
        copier_.copy(item.declaration, ".extern ", ";\n", out);
      } else if (one.defined && at_home.count(item.symbol) == 0) {
        copier_.copy(without_linkage(item), "", "\n", out);
      } else if (item.defines && promoted_[item.symbol]) {
        copier_.copy(without_linkage(item), ".visible ", "\n", out);
      } else {
        copier_.copy(item.text, "", "\n", out);
      }
    }
    for (std::size_t i = 0; i < piece.stubs.size(); ++i) out.piece.text += stub_text(piece.stubs[i], i);
    copier_.copy_line_information(out);
    return std::move(out.piece);
  }

  // Whole modules as one. They have one preamble and no line information, and share no name but by equal declarations.
  static std::string write_together(const std::vector<const ptx_module*>& modules) {
    piece_draft out;
    statement_copier(*modules.front(), literal_names::renumbered).copy_preamble(out);
    std::unordered_set<std::string_view> declared;
    for (const ptx_module* source : modules) {
      const statement_copier copier(*source, literal_names::renumbered);
      out.first_number += out.numbers.size();
      out.numbers.clear();
      for (const ptx_item& item : source->items) {
        const symbol& one = source->table.symbols[item.symbol];
        if (one.defined || declared.insert(one.name).second) copier.copy(item.text, "", "\n", out);
      }
    }
    return std::move(out.piece.text);
  }

 private:
  static std::string_view without_linkage(const ptx_item& item) {
    return item.text.substr(static_cast<std::size_t>(item.declaration.data() - item.text.data()));
  }

  const ptx_item& definition_of(std::uint32_t symbol) const {
    const auto defines = [this](std::uint32_t item) { return source_.items[item].defines; };
    return source_.items[*std::find_if(items_[symbol].begin(), items_[symbol].end(), defines)];
  }

  std::string stub_text(const bounds_stub& stub, std::size_t number) const {
    std::string text = cat({".entry ", stub_prefix, number, "() ", bounds_text(definition_of(stub.kernel)), "\n{\n"});
    for (const std::uint32_t callee : stub.callees) text += call_text(definition_of(callee));
    return text + "ret;\n}\n";
  }

  // The items of the symbols that are present, and the first of each other symbol that they use; in the module's order.
  std::set<std::uint32_t> items_of(const std::unordered_set<std::uint32_t>& present) const {
    std::set<std::uint32_t> chosen;
    for (const std::uint32_t symbol : present) {
      chosen.insert(items_[symbol].begin(), items_[symbol].end());
      for (const std::uint32_t used : source_.table.symbols[symbol].uses) {
        if (!items_[used].empty()) chosen.insert(items_[used][0]);
      }
    }
    return chosen;
  }

  const ptx_module& source_;
  std::vector<std::vector<std::uint32_t>> items_;  // for each symbol
  std::vector<bool> promoted_;
  statement_copier copier_;
};

}  // namespace detail

JITWELD_END
