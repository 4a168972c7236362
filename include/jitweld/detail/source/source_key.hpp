// The keys of a source: for the cache, for its precompiled header, and for the names that NVRTC makes up.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/search/identity.hpp"
#include "jitweld/detail/source/include_scan.hpp"
#include "jitweld/detail/source/text_traits.hpp"

JITWELD_BEGIN
namespace detail {

// Of what the preprocessor may read, but for the source itself and the trees. No folder's path goes into it.
inline std::string digest_of_headers(const source_texts& source, const include_scan& scan) {
  encoder all;
  all.number(source.options.headers.size()).number(source.bundles.size()).number(scan.files.size());
  all.text(scan.toolkit && source.options.standard_headers ? standard_headers().digest : "");
  for (const source_header& header : source.options.headers)
    all.text(header.name).text(wide_digest(header.text.view()));
  for (const bundle_facts* bundle : source.bundles) all.text(bundle->digest);
  for (const included_file& file : scan.files)
    all.text(file.spelling).number(file.folder).number(file.first).text(file.digest);
  for (const std::vector<std::string>& libraries : scan.libraries()) all.texts(libraries);
  all.number(source.c_library_folders.size());
  if (scan.reads) encode(all, *scan.reads);
  return wide_digest(all.take());
}

// `settings` hold the flags. An error says why there is no key.
inline result<cache_key> source_key(const linker_config& config, const found_tool& nvrtc, const source_texts& source,
                                    const include_scan& scan, std::string_view settings) {
  const std::string build = build_of(config, nvrtc);
  if (!scan.obstacle.empty()) return error(error_kind::bad_input, scan.obstacle);
  if (build.empty()) return fail(error_kind::bad_input, {"the build of ", nvrtc.path, " cannot be told"});
  encoder fields;
  fields.text("source").text(build).text(source.name).text(settings).text(digest_of_headers(source, scan));
  for (const tree_ptr& tree : scan.trees) {
    const result<bytes> digest = tree->digest(config);
    if (!digest) return digest.error();
    fields.text(digest->view());
  }
  return cache_key{fields.take(), {source.text}};
}

// It changes with every write to a file that the source can reach, even one that is undone.
inline std::string stamp_of(const include_scan& scan) {
  encoder all;
  for (const included_file& file : scan.files) all.text(file.path).text(os::stamp_of(file.status)).text(file.digest);
  for (const tree_ptr& tree : scan.trees) all.text(tree->stamp());
  for (const std::string& folder : scan.folders()) all.text(os::real_path(folder));
  return wide_digest(all.take());
}

// If it has, the next scan lists the toolkit again.
inline bool has_new_tree(const linker_config& config, const include_scan& scan) {
  const bool has_changed = any_of(scan.trees, [&config](const tree_ptr& tree) {
    return header_tree(config, tree->folder()).stamp() != tree->stamp();
  });
  if (has_changed) system_headers::of(config.toolchain).forget();
  return has_changed;
}

// It covers every header that the source can reach, as only NVRTC knows where its precompiled part ends. Empty if that
// part must not be precompiled.
inline std::string prefix_key(const source_texts& source, const source_prefix& prefix, const include_scan& scan,
                              const std::vector<std::string>& flags) {
  if (!scan.obstacle.empty() || scan.traits.forbids_precompiling || prefix.directives.empty()) return {};
  encoder all;
  all.text(prefix.directives).text(os::directory_of(source.name)).texts(flags).text(os::real_path("."));
  return wide_digest(all.text(digest_of_headers(source, scan)).text(stamp_of(scan)).take());
}

// Without a seed, NVRTC puts the process's ID in the internal names of a source that has only templates. This one
// tells any two sources apart. It leaves out the target and the name expressions, so that the images of a fatbin, and
// the batches of a source, agree on their names.
inline std::string seed_of(const source_texts& source, const include_scan& scan, const raw_flags& raw) {
  encoder all;
  all.text(source.name).text(source.text.view()).texts(source.options.defines).texts(raw.passed_but_folders);
  all.text(digest_of_headers(source, scan));
  return cat({hash(all.take()) & 0x7FFFFFFF});
}

}  // namespace detail

JITWELD_END
