// The options of one key of a kernel cache.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/options/table.hpp"

JITWELD_BEGIN
namespace detail {

// Two sets of options that could give different modules have different texts. That of the defaults is empty.
inline std::string identity_of(const link_options& options) {
  std::string text;
  const auto add = [&text](std::string_view name, std::string_view value) {
    text += cat({name, " ", value.size(), " ", value});
  };
  for (const option_row& row : option_table) {
    for (const std::string& value : row.field.get(options)) add(row.name, value);
  }
  // The table has only what a command line can give.
  const auto digest_of = [](const std::vector<source_header>& headers) {
    std::string digests;
    for (const source_header& header : headers) digests += wide_digest(header.name) + wide_digest(header.text.view());
    return wide_digest(digests);
  };
  if (!options.name.empty()) add("name", options.name);
  if (!options.backend.empty()) add("backend", options.backend);
  if (!options.source.headers.empty()) add("headers", digest_of(options.source.headers));
  for (const header_bundle& bundle : options.source.bundles) {
    const lazy<std::string>& digest = access::state(bundle)->digest;
    if (digest.peek() == nullptr) digest.set(share(digest_of(bundle.headers())));
    add("bundle", *digest.peek());
  }
  return text;
}

// A value that the key sets wins, and a list has the key's items first.
inline link_options with_cache_options(link_options of_key, const link_options& of_cache) {
  add_options(of_key, of_cache, anywhere);
  append(of_key.source.headers, of_cache.source.headers);
  append(of_key.source.bundles, of_cache.source.bundles);
  if (of_key.name.empty()) of_key.name = of_cache.name;
  if (of_key.backend.empty()) of_key.backend = of_cache.backend;
  return of_key;
}

}  // namespace detail

JITWELD_END
