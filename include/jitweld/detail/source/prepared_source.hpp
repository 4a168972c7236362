// A source that has been checked and scanned, and is ready for NVRTC.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/logs/tool_failure.hpp"
#include "jitweld/detail/source/check_flags.hpp"
#include "jitweld/detail/source/name_expressions.hpp"
#include "jitweld/detail/source/source_key.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr cuda_version first_nvrtc_with_seed = cuda(12, 9);

// Its scans point into it, so it stays where it is.
class prepared_source {
 public:
  explicit prepared_source(source_request given)
      : request(std::move(given)),
        nvrtc(find_nvrtc(request.config.toolchain)),
        texts{request.name, {}, merged(request.source.source, request.options.source), {}},
        raw(texts.options.flags) {
    if (!request.names_to_try) append(texts.options.name_expressions, request.options.source.name_expressions);
    if (request.output == code_kind::cubin && reaches_outside(request.options.ptxas_flags))
      raw.obstacle = "one of ptxas_flags may read or write a file";
    if (texts.options.standard_headers) set_c_library_aside();
  }
  prepared_source(const prepared_source&) = delete;
  prepared_source& operator=(const prepared_source&) = delete;

  // First of all.
  result<void> read_texts() {
    source_options& options = texts.options;
    if (auto good = check_nvrtc_flags(options.flags, request.is_whole_program ? code_kind::ptx : request.output); !good)
      return good;
    if (!nvrtc.version) return error(error_kind::tool_missing, nvrtc.missing);
    result<bytes> text = c_text(request.name, request.source.content);
    if (!text) return text.error();
    if (trim(text->view()).empty())
      return fail(error_kind::bad_input, {request.name, " is empty. Give it its source text."});
    texts.text = *text;
    for (source_header& header : options.headers) {
      if (text = c_text(header.name, header.text); !text) return text.error();
      header.text = *text;
    }
    for (const header_bundle& bundle : options.bundles) {
      const result<const bundle_facts*> facts = facts_of(bundle);
      if (!facts) return facts.error();
      texts.bundles.push_back(*facts);
    }
    if (may_know(*nvrtc.version, request.target)) return {};
    return arch_refusal(tool_text(tool::nvrtc, *nvrtc.version), *nvrtc.version, request.target);
  }

  // Sets the members that follow from the headers.
  void read_headers() {
    scan_began = std::chrono::system_clock::now();
    scan = scan_again();
    texts.options.default_device |= scan->needs_default_device && texts.options.standard_headers;
    optional_names.clear();
    if (!request.names_to_try) return;
    for (const std::string& name : request.options.source.name_expressions)
      add_if(optional_names, is_listed(*request.names_to_try, name) || may_have(texts, *scan, name), name);
  }

  include_scan scan_again() const { return {request.config, nvrtc, texts, raw}; }

  std::vector<std::string> flags() const { return nvrtc_flags(request, texts.options, raw, *nvrtc.version); }

  // Unset if NVRTC has no such flag, or the caller has given it.
  std::optional<std::string> seed_flag() const {
    if (*nvrtc.version < first_nvrtc_with_seed || raw.has({"frandom-seed"})) return std::nullopt;
    return "--frandom-seed=" + seed_of(texts, *scan, raw);
  }

  bool records_paths() const {
    return request.options.debug || request.options.line_info ||
           raw.has({"G", "device-debug", "lineinfo", "generate-line-info"});
  }

  std::string encoded_names() const {
    return encoder().texts(texts.options.name_expressions).texts(optional_names).take();
  }

  // `headers` is the scan, or an extension of it, and `subject` tells the entries of one source apart. Empty if the
  // cache is off; an error says why there is no key.
  result<cache_key> key(const include_scan& headers, std::string_view subject) const {
    if (!request.config.cache.enabled()) return cache_key();
    return source_key(request.config, nvrtc, texts, headers, encoder().texts(flags_for_key()).text(subject).take());
  }

  const source_request request;
  const found_tool& nvrtc;
  source_texts texts;
  raw_flags raw;

  std::chrono::system_clock::time_point scan_began;
  std::optional<include_scan> scan;
  std::vector<std::string> optional_names;  // those name expressions of the link that this source may have

 private:
  // No header of the host's C library compiles for the device. As gcc does, its folder is searched late.
  void set_c_library_aside() {
    const auto has_c_library = [](const std::string& folder) {
      const auto has = [&folder](const char* name) { return os::status_of(cat({folder, "/", name})).exists; };
      return has("stdio.h") && (has("features.h") || has("corecrt.h"));
    };
    std::vector<std::string> folders = texts.options.include_dirs;
    append(folders, raw.include_dirs);
    const auto first = std::stable_partition(folders.begin(), folders.end(), std::not_fn(has_c_library));
    if (first == folders.end()) return;
    texts.c_library_folders.assign(first, folders.end());
    texts.options.include_dirs.assign(folders.begin(), first);
    raw.include_dirs.clear();
    raw.passed = raw.passed_but_folders;
  }

  // The headers are in the key by their content, so their folders are left out unless the code records them.
  std::vector<std::string> flags_for_key() const {
    if (records_paths()) {
      std::vector<std::string> with_paths = flags();
      with_paths.push_back(os::real_path("."));
      append(with_paths, texts.c_library_folders);
      if (scan->toolkit) append(with_paths, scan->toolkit->folders);
      return with_paths;
    }
    source_options source = texts.options;
    source.include_dirs.clear();
    return nvrtc_flags(request, source, raw_flags(raw.passed_but_folders), *nvrtc.version);
  }
};

}  // namespace detail

JITWELD_END
