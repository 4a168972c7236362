// Headers in memory, as NVRTC takes them; and what is worked out once for a bundle of them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/api/source_options.hpp"
#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/code/formats/text_file.hpp"
#include "jitweld/detail/source/include_list.hpp"
#include "jitweld/detail/source/memory_headers.hpp"
#include "jitweld/detail/source/text_traits.hpp"

JITWELD_BEGIN
namespace detail {

// UTF-8 with LF line ends, and a NUL after it.
inline result<bytes> c_text(std::string_view name, const bytes& saved) {
  const result<bytes> text = decode_text(name, saved);
  if (!text) return text.error();
  if (auto whole = check_no_nul(name, text->view()); !whole) return whole.error();
  return bytes(with_unix_lines(text->view()));
}

struct bundle_facts {
  std::vector<source_header> headers;
  memory_names names;  // views the names of the bundle itself
  text_traits traits;
  std::string digest;
  std::vector<std::pair<std::string, include_line>> outside;  // what it includes and does not hold, by includer
  std::string obstacle;                                       // to caching
  std::vector<std::string> computing;                         // the headers that have a computed include
};

// The result lives as long as the bundle.
inline result<const bundle_facts*> facts_of(const header_bundle& bundle) {
  const lazy<bundle_facts>& known = access::state(bundle)->facts;
  if (known.get()) return known.get().get();
  bundle_facts facts;
  std::string digests;
  std::unordered_set<std::string_view> names;
  for (const source_header& header : bundle.headers()) {
    const result<bytes> text = c_text(header.name, header.text);
    if (!text) return text.error();
    if (!names.insert(header.name).second)
      return fail(error_kind::bad_input, {"a header_bundle has two headers named ", header.name, ". Remove one."});
    facts.names.add(header.name);
    facts.traits.add(text->view());
    facts.headers.push_back({header.name, *text});
    digests += wide_digest(header.name) + wide_digest(text->view());
  }
  facts.digest = wide_digest(digests);
  std::unordered_set<std::string> seen;
  for (const source_header& header : facts.headers) {
    const include_list includes(header.text.view());
    if (!includes.obstacle.empty()) facts.obstacle = cat({header.name, " ", includes.obstacle});
    add_if(facts.computing, includes.has_computed_include, header.name);
    const std::string_view folder = std::string_view(header.name).substr(0, header.name.rfind('/') + 1);
    for (const include_line& line : includes.lines) {
      const bool is_inside = names.count(line.spelling) != 0 && !line.is_next;
      if (!is_inside && seen.insert(cat({folder, "\n", line.is_quoted, line.is_next, line.spelling})).second)
        facts.outside.emplace_back(header.name, line);
    }
  }
  return known.set(share(std::move(facts))).get();
}

}  // namespace detail

JITWELD_END
