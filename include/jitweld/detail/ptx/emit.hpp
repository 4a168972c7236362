// Writing one piece of a cut module as PTX of its own.
//
// The text is the piece's cache key, so it holds nothing that an edit elsewhere changes: no comments, and the labels,
// strings and file numbers that a producer counts through the module are counted again within the piece.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/formats/text_file.hpp"
#include "jitweld/detail/ptx/lexer.hpp"
#include "jitweld/detail/ptx/stubs.hpp"
#include "jitweld/detail/support/hash.hpp"

JITWELD_BEGIN
namespace detail {

struct ptx_piece {
  struct run {
    unsigned line = 0;       // where it starts in the piece
    std::size_t offset = 0;  // where it starts in the module
  };
  std::string text;
  std::vector<run> runs;
};

// The line of the module that a line of the piece came from.
inline unsigned source_line(const std::vector<ptx_piece::run>& runs, std::string_view module_text, unsigned line) {
  std::size_t count = 0;
  while (count < runs.size() && runs[count].line <= line) ++count;
  return count == 0 ? line : line_at(module_text, runs[count - 1].offset) + (line - runs[count - 1].line);
}

// A compiler's log of the piece, with the module's line numbers.
inline std::string with_source_lines(std::string_view log, const std::vector<ptx_piece::run>& runs,
                                     std::string_view source) {
  constexpr std::string_view marker = ", line ";
  std::string mapped;
  for (std::size_t at = log.find(marker); at != npos; at = log.find(marker)) {
    mapped += log.substr(0, at + marker.size());
    log.remove_prefix(at + marker.size());
    const std::optional<std::uint64_t> line = leading_number(log);
    if (line) mapped += std::to_string(source_line(runs, source, static_cast<unsigned>(*line)));
    log.remove_prefix(std::min(log.find_first_not_of("0123456789"), log.size()));
  }
  return mapped.append(log);
}

// Made once for a module; write() is thread-safe.
class ptx_piece_writer {
 public:
  // `unit` tells the module from the others of its link.
  ptx_piece_writer(const ptx_module& source, const ptx_cut& cut, std::size_t unit = 0) : ptx_piece_writer(source) {
    promoted_ = cut.promoted;
    is_whole_program_ = cut.rules.whole_program;
    if (is_whole_program_) constants_ = constants_in_order(source);
    std::unordered_map<std::uint64_t, std::size_t> repeats;
    for (const ptx_item& item : source.items) {
      const symbol& one = source.table.symbols[item.symbol];
      if (!item.defines) continue;
      if (!promoted_[item.symbol] || !is_literal(one)) continue;
      // A literal that other pieces name is called after its content, which an edit elsewhere does not change.
      const std::uint64_t digest =
          hash(item.text.substr(static_cast<std::size_t>(item.name.data() - item.text.data()) + item.name.size()));
      literals_.emplace(one.name, cat({"$str$", hex(digest), "$", unit, "$", repeats[digest]++}));
    }
  }

  ptx_piece write(const cut_piece& piece) const {
    const std::unordered_set<std::uint32_t> at_home(piece.home.begin(), piece.home.end());
    std::unordered_set<std::uint32_t> present = at_home;
    present.insert(piece.copies.begin(), piece.copies.end());
    draft out;
    write_preamble(out);
    // ptxas -ewp counts a constant's offset from the declarations that it sees, and writes it into the code.
    for (const ptx_item* item : constants_) copy(item->declaration, ".extern ", ";\n", out);
    for (const std::uint32_t index : items_of(present)) {
      const ptx_item& item = source_.items[index];
      const symbol& one = source_.table.symbols[item.symbol];
      if (one.defined && present.count(item.symbol) == 0) {
        if (!is_whole_program_ || one.kind != symbol_kind::constant) copy(item.declaration, ".extern ", ";\n", out);
      } else if (one.defined &&
                 (at_home.count(item.symbol) == 0 || (is_whole_program_ && one.kind == symbol_kind::function))) {
        copy(without_linkage(item), "", "\n", out);
      } else if (item.defines && promoted_[item.symbol]) {
        copy(without_linkage(item), ".visible ", "\n", out);
      } else {
        copy(item.text, "", "\n", out);
      }
    }
    for (std::size_t i = 0; i < piece.stubs.size(); ++i) out.piece.text += stub_text(piece.stubs[i], i);
    for (std::size_t i = 0; i < out.files.size(); ++i) {
      if (const auto file = files_.find(out.files[i]); file != files_.end())
        out.piece.text += cat({".file ", i + 1, file->second, "\n"});
    }
    if (!out.strings.empty()) out.piece.text += cat({".section .debug_str\n{\n", out.strings, "}\n"});
    return std::move(out.piece);
  }

  // Whole modules as one. They have one preamble and no line information, and share no name but by equal declarations.
  static std::string write_together(const std::vector<const ptx_module*>& modules) {
    draft out;
    ptx_piece_writer(*modules.front()).write_preamble(out);
    std::unordered_set<std::string_view> declared;
    for (const ptx_module* source : modules) {
      const ptx_piece_writer writer(*source);
      out.first_number += out.numbers.size();
      out.numbers.clear();
      for (const ptx_item& item : source->items) {
        const symbol& one = source->table.symbols[item.symbol];
        if (one.defined || declared.insert(one.name).second) writer.copy(item.text, "", "\n", out);
      }
    }
    return std::move(out.piece.text);
  }

 private:
  struct draft {
    ptx_piece piece;
    unsigned line = 1;
    std::unordered_map<std::string_view, std::size_t> numbers;  // of the names that are counted again
    std::size_t first_number = 1;
    std::vector<std::string_view> files;
    std::string strings;
  };

  explicit ptx_piece_writer(const ptx_module& source) : source_(source), items_(source.table.symbols.size()) {
    for (std::uint32_t i = 0; i < source.items.size(); ++i) items_[source.items[i].symbol].push_back(i);
    for (const ptx_named_text& file : source.files) files_.emplace(file.name, file.text);
    for (const ptx_named_text& string : source.debug_strings) strings_.emplace(string.name, string.text);
    std::vector<std::string_view> prefixes{"$L", "LBB", "BB", "__local_depot", "prototype_"};
    prefixes.insert(prefixes.end(), std::begin(literal_prefixes), std::end(literal_prefixes));
    for (const std::string_view prefix : prefixes) {
      // Names that the host or other inputs can see keep their numbers.
      const auto is_real = [prefix](const symbol& one) { return starts_with(one.name, prefix) && !is_literal(one); };
      if (!any_of(source.table.symbols, is_real)) counted_.push_back(prefix);
    }
  }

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

  void write_preamble(draft& out) const {
    for (const std::string_view line : source_.preamble) copy(line, "", "\n", out);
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

  void copy_name(std::string_view name, draft& out) const {
    if (const auto literal = literals_.find(name); literal != literals_.end()) {
      out.piece.text += literal->second;
      return;
    }
    const auto prefix =
        std::find_if(counted_.begin(), counted_.end(), [name](std::string_view one) { return starts_with(name, one); });
    const auto string = strings_.find(name);
    if (prefix == counted_.end() && string == strings_.end()) {
      out.piece.text += name;
      return;
    }
    const auto [number, is_new] = out.numbers.try_emplace(name, out.first_number + out.numbers.size());
    const std::string spelling = prefix == counted_.end() ? std::string(name) : cat({*prefix, "$", number->second});
    out.piece.text += spelling;
    if (is_new && string != strings_.end()) out.strings += cat({spelling, ":", string->second, "\n"});
  }

  void copy(std::string_view text, std::string_view opening, std::string_view closing, draft& out) const {
    out.piece.runs.push_back({out.line, static_cast<std::size_t>(text.data() - source_.text.data())});
    std::string& to = out.piece.text;
    to += opening;
    ptx_lexer tokens(text);
    std::string_view previous;
    for (std::size_t blank = 0;; blank = tokens.end()) {
      const std::string_view token = tokens.next();
      const std::string_view gap = text.substr(blank, tokens.start() - blank);
      const auto lines = static_cast<unsigned>(std::count(gap.begin(), gap.end(), '\n'));
      if (!gap.empty()) to.append(std::max(lines, 1U), lines == 0 ? ' ' : '\n');
      out.line += lines;
      if (token.empty()) break;
      if (is_digit(token[0]) && (previous == ".loc" || previous == "inlined_at")) {
        const auto number =
            static_cast<std::size_t>(std::find(out.files.begin(), out.files.end(), token) - out.files.begin());
        if (number == out.files.size()) out.files.push_back(token);
        to += std::to_string(number + 1);
      } else if (token[0] != '%' && is_ptx_name(token) && !tokens.before_dot()) {
        copy_name(token, out);
      } else {
        to += token;
      }
      previous = token;
    }
    to += closing;
    ++out.line;
  }

  const ptx_module& source_;
  std::vector<std::vector<std::uint32_t>> items_;  // for each symbol
  std::unordered_map<std::string_view, std::string_view> files_;
  std::unordered_map<std::string_view, std::string_view> strings_;
  std::vector<std::string_view> counted_;  // the prefixes of names that are renumbered
  bool is_whole_program_ = false;
  std::vector<bool> promoted_;
  std::vector<const ptx_item*> constants_;                      // of a whole program
  std::unordered_map<std::string_view, std::string> literals_;  // the new names of the promoted ones
};

}  // namespace detail

JITWELD_END
