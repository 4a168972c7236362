// Writing one piece of a cut module as PTX of its own.
//
// The text is the piece's cache key, so it holds nothing that an edit elsewhere changes: no comments, and the labels,
// strings and file numbers that a producer counts through the module are counted again within the piece.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jitweld/inspect/ptx_lexer.hpp"
#include "jitweld/inspect/ptx_module.hpp"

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
  const auto later =
      std::find_if(runs.begin(), runs.end(), [line](const ptx_piece::run& one) { return one.line > line; });
  if (later == runs.begin()) return line;
  const std::string_view earlier = module_text.substr(0, later[-1].offset);
  return static_cast<unsigned>(std::count(earlier.begin(), earlier.end(), '\n')) + 1 + (line - later[-1].line);
}

// Made once for a module; write() is thread-safe.
class ptx_piece_writer {
 public:
  explicit ptx_piece_writer(const ptx_module& source) : source_(source), items_(source.table.symbols.size()) {
    for (std::uint32_t i = 0; i < source.items.size(); ++i) items_[source.items[i].symbol].push_back(i);
    for (const ptx_named_text& file : source.files) files_.emplace(file.name, file.text);
    for (const ptx_named_text& string : source.debug_strings) strings_.emplace(string.name, string.text);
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
      if (std::none_of(symbols.begin(), symbols.end(), is_real)) counted_.push_back(prefix);
    }
  }

  ptx_piece write(const std::vector<std::uint32_t>& home) const {
    const std::unordered_set<std::uint32_t> at_home(home.begin(), home.end());
    std::vector<std::uint32_t> chosen;
    for (const std::uint32_t symbol : home) {
      chosen.insert(chosen.end(), items_[symbol].begin(), items_[symbol].end());
      for (const std::uint32_t used : source_.table.symbols[symbol].uses) {
        if (at_home.count(used) == 0) chosen.push_back(items_[used].front());
      }
    }
    std::sort(chosen.begin(), chosen.end());
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());

    draft out;
    for (const std::string_view line : source_.preamble) copy(line, "", "\n", out);
    for (const std::uint32_t index : chosen) {
      const ptx_item& item = source_.items[index];
      if (at_home.count(item.symbol) != 0 || !source_.table.symbols[item.symbol].defined) {
        copy(item.text, "", "\n", out);
      } else {
        copy(item.declaration, ".extern ", ";\n", out);
      }
    }
    for (std::size_t i = 0; i < out.files.size(); ++i) {
      if (const auto file = files_.find(out.files[i]); file != files_.end()) {
        out.piece.text += cat({".file ", i + 1, file->second, "\n"});
      }
    }
    if (!out.strings.empty()) out.piece.text += cat({".section .debug_str\n{\n", out.strings, "}\n"});
    return std::move(out.piece);
  }

 private:
  struct draft {
    ptx_piece piece;
    unsigned line = 1;
    std::unordered_map<std::string_view, std::string> names;
    std::unordered_map<std::string_view, std::size_t> file_numbers;
    std::vector<std::string_view> files;
    std::string strings;
  };

  std::string_view renamed(std::string_view name, draft& out) const {
    const auto prefix =
        std::find_if(counted_.begin(), counted_.end(), [name](auto one) { return starts_with(name, one); });
    const bool may_be_string = !strings_.empty() && prefix == counted_.end();
    if (prefix == counted_.end() && !(may_be_string && strings_.count(name) != 0)) return name;
    const auto [slot, is_new] = out.names.emplace(name, std::string());
    if (!is_new) return slot->second;
    slot->second = prefix == counted_.end() ? std::string(name) : cat({*prefix, "$", out.names.size()});
    if (const auto string = strings_.find(name); string != strings_.end()) {
      out.strings += cat({slot->second, ":", string->second, "\n"});
    }
    return slot->second;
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
        const auto [slot, is_new] = out.file_numbers.emplace(token, out.files.size() + 1);
        if (is_new) out.files.push_back(token);
        to += std::to_string(slot->second);
      } else {
        to += token[0] != '%' && is_ptx_name(token) && !tokens.before_dot() ? renamed(token, out) : token;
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
};

}  // namespace detail

JITWELD_END
