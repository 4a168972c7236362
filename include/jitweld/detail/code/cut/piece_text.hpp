// The text of a piece, and copying the statements of a module into it.
//
// The text is the piece's cache key, so it holds nothing that an edit elsewhere changes: no comments, and the labels,
// strings and file numbers that a producer counts through the module are counted again within the piece.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/code/cut/cut.hpp"
#include "jitweld/detail/code/formats/text_file.hpp"
#include "jitweld/detail/code/ptx/lexer.hpp"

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

// A piece while it is written.
struct piece_draft {
  ptx_piece piece;
  unsigned line = 1;
  std::unordered_map<std::string_view, std::size_t> numbers;  // of the names that are counted again
  std::size_t first_number = 1;
  std::vector<std::string_view> files;
  std::string strings;
};

// Whether the numbered strings and tables of a module are counted again too. They are symbols of the cubin.
enum class literal_names : unsigned char { kept, renumbered };

// Made once for a module, which must outlive it. Its const members are thread-safe.
class statement_copier {
 public:
  statement_copier(const ptx_module& source, literal_names literals) : source_(source) {
    for (const ptx_named_text& file : source.files) files_.emplace(file.name, file.text);
    for (const ptx_named_text& string : source.debug_strings) strings_.emplace(string.name, string.text);
    std::vector<std::string_view> prefixes{"$L", "LBB", "BB", "__local_depot", "prototype_"};
    if (literals == literal_names::renumbered)
      prefixes.insert(prefixes.end(), std::begin(literal_prefixes), std::end(literal_prefixes));
    for (const std::string_view prefix : prefixes) {
      // Names that the host or other inputs can see keep their numbers.
      const auto is_real = [prefix](const symbol& one) { return starts_with(one.name, prefix) && !is_literal(one); };
      if (!any_of(source.table.symbols, is_real)) counted_.push_back(prefix);
    }
  }

  // `name` must outlive this object.
  void rename(std::string_view name, std::string new_name) { new_names_.emplace(name, std::move(new_name)); }

  void copy_preamble(piece_draft& out) const {
    for (const std::string_view line : source_.preamble) copy(line, "", "\n", out);
  }

  // The files and strings that the copied line information names.
  void copy_line_information(piece_draft& out) const {
    for (std::size_t i = 0; i < out.files.size(); ++i) {
      if (const auto file = files_.find(out.files[i]); file != files_.end())
        out.piece.text += cat({".file ", i + 1, file->second, "\n"});
    }
    if (!out.strings.empty()) out.piece.text += cat({".section .debug_str\n{\n", out.strings, "}\n"});
  }

  // `text` is a view of the module. `closing` ends the line.
  void copy(std::string_view text, std::string_view opening, std::string_view closing, piece_draft& out) const {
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

 private:
  void copy_name(std::string_view name, piece_draft& out) const {
    if (const auto renamed = new_names_.find(name); renamed != new_names_.end()) {
      out.piece.text += renamed->second;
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

  const ptx_module& source_;
  std::unordered_map<std::string_view, std::string_view> files_;
  std::unordered_map<std::string_view, std::string_view> strings_;
  std::vector<std::string_view> counted_;  // the prefixes of names that are renumbered
  std::unordered_map<std::string_view, std::string> new_names_;
};

}  // namespace detail

JITWELD_END
