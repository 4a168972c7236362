// What a text may include, found without preprocessing it. It lists more than the compiler reads, never less.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/ptx/lexer.hpp"

JITWELD_BEGIN
namespace detail {

struct include_line {
  std::string spelling;
  bool is_quoted = false;
  bool is_next = false;  // #include_next
};

// A search stops at each occurrence of a word's first letter. In megabytes of headers it pays to seek a rarer one.
inline std::size_t find_in_code(std::string_view text, std::string_view word, std::size_t from = 0) {
  constexpr std::string_view by_frequency = " _eitanrsoclpdmuf";
  const auto is_more_common = [by_frequency](char x, char y) { return by_frequency.find(x) < by_frequency.find(y); };
  const auto rarest =
      static_cast<std::size_t>(std::max_element(word.begin(), word.end(), is_more_common) - word.begin());
  for (std::size_t at = from + rarest; (at = text.find(word[rarest], at)) != npos; ++at) {
    if (text.substr(at - rarest, word.size()) == word) return at - rarest;
  }
  return npos;
}

class include_list {
 public:
  explicit include_list(std::string_view text) {
    scan_spliced(text);
    // NVRTC obeys trigraphs before C++17.
    if (contains(text, "?\?=") || contains(text, "?\?/"))
      scan_spliced(replace_all(replace_all(text, "?\?=", "#"), "?\?/", "\\"));
  }

  std::vector<include_line> lines;
  bool has_computed_include = false;  // only NVRTC can tell where that leads
  // Why the result of compiling may depend on more than these files; empty if it cannot.
  std::string obstacle;

 private:
  static constexpr std::string_view computed_query = "has a __has_include that a macro computes";

  void scan_spliced(std::string_view text) {
    if (contains(text, "\\\r\n")) return scan(replace_all(replace_all(text, "\\\r\n", ""), "\\\n", ""));
    if (contains(text, "\\\n")) return scan(replace_all(text, "\\\n", ""));
    scan(text);
  }

  static std::string_view skip_blanks(std::string_view text) {
    for (;;) {
      text.remove_prefix(std::min(text.find_first_not_of(" \t\f\v"), text.size()));
      if (!starts_with(text, "/*")) return text;
      text = after(text.substr(2), "*/");
    }
  }

  static bool in_line_comment(std::string_view lead) {
    lead = lead.substr(lead.size() - std::min<std::size_t>(lead.size(), 4096));
    const std::string_view line = trim(lead.substr(lead.rfind('\n') + 1));
    return starts_with(line, "//") && !contains(line, "*/");
  }

  void scan(std::string_view text) {
    for (const std::string_view word : {"__DATE__", "__TIME__", "__TIMESTAMP__", "#embed", "__has_embed"}) {
      if (find_in_code(text, word) != npos) obstacle = cat({"uses ", word});
    }
    for (std::size_t at = find_in_code(text, "include"); at != npos; at = find_in_code(text, "include", at + 1)) {
      const std::size_t earlier = at == 0 ? npos : text.find_last_not_of(" \t\f\v", at - 1);
      const std::string_view lead = text.substr(0, earlier + 1);
      const bool is_query = ends_with(text.substr(0, at), "__has_");
      if (!is_query && !ends_with(lead, "#") && !ends_with(lead, "*/") && !ends_with(lead, "%:")) continue;

      std::string_view rest = text.substr(at + 7);
      const bool is_next = starts_with(rest, "_next");
      rest = skip_blanks(rest.substr(is_next ? 5 : 0));
      if (is_query && !starts_with(rest, "(")) {
        // Unless it is only tested for, a macro may be handing it on.
        std::string_view test = text.substr(0, at - 6);
        test = test.substr(0, test.find_last_not_of(" \t(") + 1);
        if (!ends_with(test, "defined") && !ends_with(test, "def") && !in_line_comment(lead)) obstacle = computed_query;
        continue;
      }
      if (is_query) rest = skip_blanks(rest.substr(1));
      if (starts_with(rest, "\"") || starts_with(rest, "<")) {
        const std::string_view name = rest.substr(1, 4096);
        const bool is_quoted = rest[0] == '"';
        lines.push_back(
            {std::string(name.substr(0, name.find_first_of(is_quoted ? "\"\n" : ">\n"))), is_quoted, is_next});
      } else if (!rest.empty() && in_ptx_word(rest[0]) && !in_line_comment(lead)) {
        if (is_query) obstacle = computed_query;
        has_computed_include = true;
      }
    }
  }
};

}  // namespace detail

JITWELD_END
