// The keys of a source: for the cache, and for its precompiled header.
#pragma once

#include <string>
#include <vector>

#include "jitweld/detail/source/include_scan.hpp"

JITWELD_BEGIN
namespace detail {

// What the preprocessor may read, but for the source itself and the trees.
inline cache_key header_key(const source_texts& source, const include_scan& scan, const std::vector<std::string>& flags,
                            bool records_paths) {
  cache_key key;
  encoder fields;
  fields.texts(flags).number(source.options.headers.size()).number(source.bundles.size()).number(scan.files.size());
  fields.number(scan.toolkit && source.options.standard_headers ? standard_headers_digest() : 0);
  if (records_paths)
    fields.text(os::real_path(".")).texts(scan.toolkit ? scan.toolkit->folders : std::vector<std::string>());
  for (const source_header& header : source.options.headers) {
    fields.text(header.name);
    key.contents.emplace_back(header.text);
  }
  for (const bundle_facts* bundle : source.bundles) fields.text(bundle->digest);
  for (const included_file& file : scan.files) {
    fields.text(file.spelling).number(file.folder);
    key.contents.emplace_back(file.content);
  }
  key.fields = fields.take();
  return key;
}

// An error says why there is none.
inline result<cache_key> source_key(const linker_config& config, const found_tool& nvrtc, const source_texts& source,
                                    const include_scan& scan, cache_key headers,
                                    const std::vector<std::string>& optional_names) {
  const std::string build = build_of(config, nvrtc);
  if (!scan.obstacle.empty()) return error(error_kind::bad_input, scan.obstacle);
  if (build.empty()) return fail(error_kind::bad_input, {"the build of ", nvrtc.path, " cannot be told"});
  encoder fields;
  fields.text("cuda source").text(build).text(source.name).texts(source.options.name_expressions).texts(optional_names);
  for (const tree_ptr& tree : scan.trees) {
    const result<bytes> digest = tree->digest(config);
    if (!digest) return digest.error();
    fields.text(digest->view());
  }
  headers.fields = fields.text(headers.fields).take();
  headers.contents.emplace_back(source.text);
  return headers;
}

// It changes with every write to a file that the source can reach, even one that is undone.
inline std::string stamp_of(const include_scan& scan) {
  encoder all;
  for (const included_file& file : scan.files) all.text(file.path).text(os::stamp_of(file.status));
  for (const tree_ptr& tree : scan.trees) all.text(tree->stamp());
  return all.take();
}

// It covers every header that the source can reach, as only NVRTC knows where its precompiled part ends. Empty if that
// part must not be precompiled.
inline std::string prefix_key(const source_texts& source, const source_prefix& prefix, const include_scan& scan,
                              const cache_key& headers) {
  if (!scan.obstacle.empty() || scan.traits.forbids_precompiling || prefix.directives.empty()) return {};
  encoder all;
  all.text(prefix.directives).text(os::directory_of(source.name)).text(headers.fields).text(stamp_of(scan));
  for (const key_part& part : headers.contents) all.text(wide_digest(part.content.view()));
  return wide_digest(all.take());
}

}  // namespace detail

JITWELD_END
