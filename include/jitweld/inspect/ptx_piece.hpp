// Writing one piece of a cut module as PTX of its own.
//
// The text is the piece's cache key, so it holds nothing that an edit elsewhere changes: no comments, and the labels,
// strings and file numbers that a producer counts through the module are counted again within the piece.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/core/hash_table.hpp"
#include "jitweld/core/sort.hpp"
#include "jitweld/inspect/ptx_lexer.hpp"
#include "jitweld/inspect/ptx_module.hpp"
#include "jitweld/inspect/text_file.hpp"

JITWELD_BEGIN
namespace detail {

struct ptx_piece {
  struct run {
    unsigned line = 0;       // where it starts in the piece
    std::size_t offset = 0;  // where it starts in the module
  };
  std::string text;
  vector<run> runs;
};

// The line of the module that a line of the piece came from.
inline unsigned source_line(const vector<ptx_piece::run>& runs, std::string_view module_text, unsigned line) {
  std::size_t count = 0;
  while (count < runs.size() && runs[count].line <= line) ++count;
  return count == 0 ? line : line_at(module_text, runs[count - 1].offset) + (line - runs[count - 1].line);
}

// A compiler's log of the piece, with the module's line numbers.
inline std::string with_source_lines(std::string_view log, const vector<ptx_piece::run>& runs,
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
  explicit ptx_piece_writer(const ptx_module& source) : source_(source), items_(source.table.symbols.size()) {
    for (std::uint32_t i = 0; i < source.items.size(); ++i) items_[source.items[i].symbol].push_back(i);
    for (const ptx_named_text& file : source.files) files_.add(file.name, file.text);
    for (const ptx_named_text& string : source.debug_strings) strings_.add(string.name, string.text);
    for (const std::string_view prefix :
         {"$L", "LBB", "BB", "__local_depot", "prototype_", "$str", "__unnamed_", "_$_str"}) {
      // Names that the host or other inputs can see keep their numbers.
      const bool is_string = contains(prefix, "str") || prefix == "__unnamed_";
      const auto is_real = [prefix, is_string](const symbol& one) {
        const bool is_literal = is_string && one.binding == symbol_binding::local && one.kind == symbol_kind::global &&
                                one.name.find_first_not_of("$_0123456789", prefix.size()) == npos;
        return starts_with(one.name, prefix) && !is_literal;
      };
      const auto& symbols = source.table.symbols;
      if (!any_of(symbols, is_real)) counted_.push_back(prefix);
    }
  }

  ptx_piece write(const vector<std::uint32_t>& home) const {
    hash_set at_home;
    for (const std::uint32_t symbol : home) at_home.add(key_for(symbol));

    draft out;
    for (const std::string_view line : source_.preamble) copy(line, "", "\n", out);
    for (const std::uint32_t index : items_of(home, at_home)) {
      const ptx_item& item = source_.items[index];
      if (at_home.has(key_for(item.symbol)) || !source_.table.symbols[item.symbol].defined) {
        copy(item.text, "", "\n", out);
      } else {
        copy(item.declaration, ".extern ", ";\n", out);
      }
    }
    for (std::size_t i = 0; i < out.files.size(); ++i) {
      if (const std::string_view* file = files_.find(out.files[i]))
        out.piece.text += cat({".file ", i + 1, *file, "\n"});
    }
    if (!out.strings.empty()) out.piece.text += cat({".section .debug_str\n{\n", out.strings, "}\n"});
    return std::move(out.piece);
  }

 private:
  struct draft {
    ptx_piece piece;
    unsigned line = 1;
    hash_set names;
    hash_set file_numbers;
    vector<std::string_view> files;
    std::string strings;
  };

  // The items of the symbols at home, and the first of each other symbol that they use; in the module's order.
  vector<std::uint32_t> items_of(const vector<std::uint32_t>& home, const hash_set& at_home) const {
    vector<std::uint32_t> chosen;
    hash_set declared;
    for (const std::uint32_t symbol : home) {
      chosen.append(items_[symbol].begin(), items_[symbol].end());
      for (const std::uint32_t used : source_.table.symbols[symbol].uses) {
        if (!at_home.has(key_for(used)) && declared.add(key_for(used))) chosen.push_back(items_[used][0]);
      }
    }
    const auto is_earlier = [&chosen](std::size_t x, std::size_t y) { return chosen[x] < chosen[y]; };
    vector<std::uint32_t> ordered;
    for (const std::size_t position : sorted_positions(chosen.size(), is_earlier)) ordered.push_back(chosen[position]);
    return ordered;
  }

  void copy_name(std::string_view name, draft& out) const {
    std::string_view prefix;
    for (const std::string_view counted : counted_) {
      if (prefix.empty() && starts_with(name, counted)) prefix = counted;
    }
    const std::string_view* string = strings_.find(name);
    const bool is_new = (!prefix.empty() || string != nullptr) && out.names.add(name);
    const std::size_t start = out.piece.text.size();
    out.piece.text += prefix.empty() ? name : prefix;
    if (!prefix.empty()) out.piece.text.append("$").append(std::to_string(out.names.number_of(name) + 1));
    if (is_new && string != nullptr) out.strings += cat({out.piece.text.substr(start), ":", *string, "\n"});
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
        if (out.file_numbers.add(token)) out.files.push_back(token);
        to += std::to_string(out.file_numbers.number_of(token) + 1);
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
  vector<vector<std::uint32_t>> items_;  // for each symbol
  hash_map<std::string_view> files_;
  hash_map<std::string_view> strings_;
  vector<std::string_view> counted_;  // the prefixes of names that are renumbered
};

}  // namespace detail

JITWELD_END
