#include "src/cli/response_files.hpp"

#include <optional>
#include <string_view>

#include "jitweld/detail/code/formats/text_file.hpp"

namespace cli {
namespace {

// White space ends a word. Quotes of either kind may stand anywhere in one, and a backslash takes the next character as
// it is, inside quotes too. CLI11's splitter has other rules for both.
std::vector<std::string> words_of(std::string_view text) {
  constexpr std::string_view white_space = " \t\n\v\f\r";
  std::vector<std::string> words;
  bool is_in_word = false;
  bool is_escaped = false;
  std::optional<char> quote;
  for (const char next : text) {
    if (!is_escaped && !quote && white_space.find(next) != std::string_view::npos) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    const bool is_plain = std::exchange(is_escaped, false);
    if (!is_plain && next == '\\') {
      is_escaped = true;
    } else if (!is_plain && quote == next) {
      quote.reset();
    } else if (!is_plain && !quote && (next == '"' || next == '\'')) {
      quote = next;
    } else {
      words.back() += next;
    }
  }
  return words;
}

jw::result<void> expand(const std::vector<std::string>& words, int depth, std::vector<std::string>& into) {
  constexpr int deepest = 16;
  for (const std::string& word : words) {
    const bool may_expand = jw::detail::starts_with(word, "@") && !jw::detail::is_listed(into, "--");
    const jw::result<jw::bytes> saved = may_expand ? jw::detail::os::read_file(word.substr(1)) : jw::bytes();
    if (!may_expand || !saved) {
      into.push_back(word);
      continue;
    }
    if (depth == deepest) return jw::error(jw::error_kind::bad_option, word + " names itself, or is nested too deeply");
    const jw::result<jw::bytes> text = jw::detail::decode_text(word, *saved);
    if (!text) return text.error();
    if (auto whole = jw::detail::check_no_nul(word, text->view()); !whole) return whole;
    if (auto expanded = expand(words_of(text->view()), depth + 1, into); !expanded) return expanded;
  }
  return {};
}

}  // namespace

jw::result<std::vector<std::string>> with_response_files(const std::vector<std::string>& words) {
  std::vector<std::string> all;
  if (auto expanded = expand(words, 0, all); !expanded) return expanded.error();
  return all;
}

}  // namespace cli
