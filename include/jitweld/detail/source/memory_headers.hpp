// Headers in memory that include their neighbours by a relative name, as they could on disk.
//
// NVRTC knows such a header only by its exact name. So an #include that means a neighbour is rewritten to that name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "jitweld/api/source_options.hpp"
#include "jitweld/detail/base/text.hpp"
#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail {

// "ops/b.cuh" for "./b.cuh" in "ops/a.cuh".
inline std::string name_beside(std::string_view includer, std::string_view spelling) {
  return os::normal_path(cat({includer.substr(0, includer.rfind('/') + 1), spelling}));
}

// The names of the headers in memory. It views them.
class memory_names {
 public:
  // Of two headers with one name, the first counts.
  void add(const std::string& name) {
    exact_.insert(name);
    by_normal_name_.try_emplace(os::normal_path(name), name);
  }

  // The header that an #include in `includer` means: the one beside it, or else the one of that exact name.
  std::optional<std::string_view> find(std::string_view includer, std::string_view spelling, bool is_quoted) const {
    if (is_quoted && !by_normal_name_.empty() && !os::is_absolute(spelling)) {
      const std::string beside = name_beside(includer, spelling);
      if (const auto found = exact_.find(beside); found != exact_.end()) return *found;
      if (const auto found = by_normal_name_.find(beside); found != by_normal_name_.end()) return found->second;
    }
    const auto found = exact_.find(spelling);
    return found == exact_.end() ? std::nullopt : std::optional(*found);
  }

 private:
  std::unordered_set<std::string_view> exact_;
  std::unordered_map<std::string, std::string_view> by_normal_name_;
};

// The size of the comment or the literal that `text` begins with; 0 if it begins with neither.
inline std::size_t size_of_comment_or_literal(std::string_view text) {
  const auto up_to = [text](std::string_view end, std::size_t from) {
    const std::size_t at = text.find(end, from);
    return at == npos ? text.size() : at + end.size();
  };
  if (starts_with(text, "//")) return before(text, "\n").size();
  if (starts_with(text, "/*")) return up_to("*/", 2);
  if (starts_with(text, "R\"")) return up_to(cat({")", before(text.substr(2, 17), "("), "\""}), 2);
  if (starts_with(text, "'\"'")) return 3;
  if (!starts_with(text, "\"")) return 0;
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"' && text[at] != '\n') at += text[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, text.size());
}

// Whether a string literal after `lead` is the name of a header.
inline bool expects_header_name(std::string_view lead) {
  const std::string_view end = lead.substr(0, lead.find_last_not_of(" \t(") + 1);
  if (ends_with(end, "__has_include")) return true;
  constexpr std::string_view word = "include";
  return ends_with(end, word) && ends_with(trim(end.substr(0, end.size() - word.size())), "#");
}

// Every line keeps its number. A NUL follows the result if one follows `text`.
inline bytes with_exact_names(const std::string& includer, const bytes& text, const memory_names& names) {
  const std::string_view all = text.view();
  std::string rewritten;
  std::size_t copied = 0;
  for (std::size_t at = all.find_first_of("/R'\""); at != npos;) {
    const std::size_t size = size_of_comment_or_literal(all.substr(at));
    if (all[at] == '"' && size > 2 && expects_header_name(all.substr(0, at))) {
      const std::string_view spelling = all.substr(at + 1, size - 2);
      const std::string_view exact = names.find(includer, spelling, true).value_or(spelling);
      if (exact != spelling) {
        rewritten.append(all.substr(copied, at + 1 - copied)).append(exact);
        copied = at + size - 1;
      }
    }
    at = all.find_first_of("/R'\"", at + std::max<std::size_t>(size, 1));
  }
  return copied == 0 ? text : bytes(std::move(rewritten.append(all.substr(copied))));
}

}  // namespace detail

JITWELD_END
