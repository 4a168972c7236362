// Finding symbols by their C++ names, however those are spelt.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/code/symbols/symbol_names.hpp"
#include "jitweld/detail/os/demangle.hpp"

JITWELD_BEGIN
namespace detail {

// One spelling for the names that C++ takes for the same: no spaces, casts or suffixes on numbers, one word order for
// the built-in types, and const before the type that it qualifies.
class name_normaliser {
 public:
  static std::string normalise(std::string_view name) {
    name_normaliser reader;
    for (const std::string_view token : tokens_of(name)) reader.add(token);
    reader.end_type();
    return join(reader.out_, " ");
  }

 private:
  static bool is_in_word(char c) {
    return is_digit(c) || c == '_' || c == '$' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  }

  static std::vector<std::string_view> tokens_of(std::string_view text) {
    std::vector<std::string_view> tokens;
    while (!(text = trim(text)).empty()) {
      std::size_t size = starts_with(text, "::") ? 2 : 1;
      while (is_in_word(text[0]) && size < text.size() && is_in_word(text[size])) ++size;
      tokens.push_back(text.substr(0, size));
      text.remove_prefix(size);
    }
    return tokens;
  }

  void add(std::string_view token) {
    if (has_word("signed unsigned short long int char", token) && is_in_word(token[0])) {
      type_words_.emplace_back(token);
      return;
    }
    if (token == "const" && !levels_.back().has_pointer) {
      out_.emplace(out_.begin() + static_cast<std::ptrdiff_t>(levels_.back().start), token);
      return;
    }
    end_type();
    const bool starts_name = out_.size() == levels_.back().start || out_.back() == "const";
    if (is_listed({"struct", "class", "enum"}, token) || (starts_name && (token == "::" || token == "&"))) return;
    const bool is_number = is_digit(token[0]);
    // A cast to the type of a template's parameter.
    if ((is_number || token == "-") && !starts_name && out_.back() == ")" && out_[levels_.back().start] == "(")
      out_.resize(levels_.back().start);
    out_.emplace_back(is_number ? token.substr(0, token.find_last_not_of("uUlL") + 1) : token);
    if (token == "<" || token == "(") levels_.push_back({out_.size()});
    if ((token == ">" || token == ")") && levels_.size() > 1) levels_.pop_back();
    if (token == ",") levels_.back() = {out_.size()};
    levels_.back().has_pointer |= token == "*";
  }

  void end_type() {
    if (type_words_.empty()) return;
    const bool is_char = is_listed(type_words_, "char");
    std::sort(type_words_.begin(), type_words_.end());
    const std::size_t first = out_.size();
    for (const std::string& word : type_words_) add_if(out_, word != "int" && (word != "signed" || is_char), word);
    add_if(out_, out_.size() == first, "int");
    type_words_.clear();
  }

  // The argument that is being read, within each pair of brackets.
  struct level {
    std::size_t start;
    bool has_pointer = false;
  };

  std::vector<std::string> out_;
  std::vector<std::string> type_words_;
  std::vector<level> levels_{{0}};
};

// A symbol as its source spells it, with the parameters of a kernel but not its result.
inline std::string source_name_of(const std::string& symbol) {
  // nvcc's prefix for a static name is __nv_static_N__ and N more characters.
  std::string plain = symbol;
  const std::string_view rest = after(symbol, "__nv_static_");
  if (const std::optional<std::uint64_t> size = leading_number(rest); size && after(rest, "__").size() > *size)
    plain = after(rest, "__").substr(*size);
  if (const std::string demangled = os::demangle(plain); !demangled.empty()) plain = demangled;
  if (starts_with(plain, "void ")) plain.erase(0, 5);
  if (starts_with(plain, "_INTERNAL_")) plain = std::string(after(plain, "::"));
  return replace_all(plain, "(anonymous namespace)::", "");
}

// "ns::f<int>" of "ns::f<int>(int)".
inline std::string_view without_parameters(std::string_view name) {
  std::size_t depth = 0;
  for (std::size_t at = ends_with(name, ")") ? name.size() : 0; at-- != 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

class name_index final : public symbol_names {
 public:
  // A name expression wins over a symbol of the same spelling, and that over a C++ name.
  name_index(std::vector<std::string> symbols, const std::vector<std::pair<std::string, std::string>>& expressions)
      : symbols_(std::move(symbols)) {
    for (const auto& [expression, symbol] : expressions) {
      const auto found = std::find(symbols_.begin(), symbols_.end(), symbol);
      if (found == symbols_.end()) continue;
      const auto index = static_cast<std::uint32_t>(found - symbols_.begin());
      exact_.emplace(keep(expression), matches{index});
      normal_.emplace(name_normaliser::normalise(expression), matches{index});
    }
    for (std::uint32_t i = 0; i < symbols_.size(); ++i) exact_.emplace(symbols_[i], matches{i});
    std::unordered_map<std::string_view, matches> exact;
    std::unordered_map<std::string, matches> normal;
    for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
      const std::string_view whole = names_.emplace_back(keep(source_name_of(symbols_[i])));
      for (const std::string_view name : std::set{whole, without_parameters(whole)}) {
        exact[name].push_back(i);
        normal[name_normaliser::normalise(name)].push_back(i);
      }
    }
    exact_.merge(exact);
    normal_.merge(normal);
  }
  name_index(const name_index&) = delete;
  name_index& operator=(const name_index&) = delete;

  const matches* find(std::string_view name) const override {
    if (const auto found = exact_.find(name); found != exact_.end()) return &found->second;
    const auto found = normal_.find(name_normaliser::normalise(name));
    return found == normal_.end() ? nullptr : &found->second;
  }

  const std::string& symbol(std::uint32_t index) const override { return symbols_[index]; }
  std::string_view source_name(std::uint32_t index) const override { return names_[index]; }

  std::string candidates(std::string_view name) const override {
    constexpr std::size_t most = 8;
    matches listed(symbols_.size());
    std::iota(listed.begin(), listed.end(), 0);
    const std::string_view qualified = name.substr(0, name.find_first_of("<("));
    const std::string_view word = trim(qualified.substr(qualified.rfind(':') + 1));
    std::stable_partition(listed.begin(), listed.end(), [&](std::uint32_t i) { return contains(names_[i], word); });
    if (const matches* found = find(name)) listed = *found;
    std::vector<std::string> shown;
    for (const std::uint32_t i : listed) {
      const std::string symbol = names_[i] == symbols_[i] ? "" : cat({" ('", symbols_[i], "')"});
      add_if(shown, shown.size() < most, cat({"'", names_[i], "'", symbol}));
    }
    return join(shown) + (listed.size() > most ? cat({" and ", listed.size() - most, " more"}) : "");
  }

 private:
  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  std::vector<std::string> symbols_;
  std::deque<std::string> texts_;
  std::vector<std::string_view> names_;  // for each symbol
  std::unordered_map<std::string_view, matches> exact_;
  std::unordered_map<std::string, matches> normal_;
};

}  // namespace detail

JITWELD_END
