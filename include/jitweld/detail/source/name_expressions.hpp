// Telling which of a link's name expressions a source has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "jitweld/detail/source/include_scan.hpp"

JITWELD_BEGIN
namespace detail {

// "fill" of "&ns::fill<int>".
inline std::string_view identifier_in(std::string_view expression) {
  const std::string_view head = trim(expression.substr(0, expression.find_first_of("<(")));
  return head.substr(head.find_last_of("&: ") + 1);
}

// Whether a word of the text begins or ends `identifier`.
inline bool has_part_of(std::string_view text, std::string_view identifier) {
  for (std::size_t size = 2; size < identifier.size(); ++size) {
    if (has_word(text, identifier.substr(0, size)) || has_word(text, identifier.substr(identifier.size() - size)))
      return true;
  }
  return false;
}

// Whether the user's own texts have its identifier, or may paste it together. A wrong no costs only time, since a name
// that no source takes is then tried on all.
inline bool may_have(const source_texts& source, const include_scan& scan, std::string_view expression) {
  const std::string_view word = identifier_in(expression);
  const bool may_be_pasted = has_part_of(source.text.view(), word);
  const auto is_in = [&](std::string_view text) {
    return word.empty() || has_word(text, word) || (may_be_pasted && contains(text, "##"));
  };
  const auto is_in_any = [&](const std::vector<source_header>& headers) {
    return any_of(headers, [&](const source_header& one) { return is_in(one.text.view()); });
  };
  return is_in(source.text.view()) || is_in_any(source.options.headers) || any_of(source.options.defines, is_in) ||
         any_of(source.options.flags, is_in) ||
         any_of(scan.files, [&](const included_file& one) { return is_in(one.content.view()); }) ||
         any_of(source.bundles, [&](const bundle_facts* one) { return is_in_any(one->headers); });
}

// NVRTC reports an expression as an error in a line of its own making, and then shows that line.
inline bool is_refused(std::string_view log, std::string_view expression) {
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!starts_with(lines[i], "__nv_name_map(") || !contains(lines[i], "): error")) continue;
    const auto shown = std::find_if(lines.begin() + static_cast<std::ptrdiff_t>(i), lines.end(),
                                    [](std::string_view line) { return contains(line, "#pragma nv_mangled_name"); });
    if (shown != lines.end() && trim(after(*shown, "nv_mangled_name")) == trim(expression)) return true;
  }
  return false;
}

}  // namespace detail

JITWELD_END
