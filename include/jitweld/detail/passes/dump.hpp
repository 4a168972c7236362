// JITWELD_DUMP: a folder with a link's inputs and a script that replays it on the command line.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail {

inline std::string shell_word(std::string_view text) { return cat({"'", replace_all(text, "'", "'\\''"), "'"}); }

// One path component that means nothing to a shell or a file system.
inline std::string safe_file_name(std::string_view name) {
  std::string safe(name.substr(name.size() - std::min<std::size_t>(name.size(), 100)));
  for (char& c : safe) {
    const bool is_plain = is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '-';
    if (!is_plain) c = '_';
  }
  return safe.find_first_not_of('.') == npos ? "_" : safe;
}

class link_dump {
 public:
  link_dump() : folder_(os::environment_variable("JITWELD_DUMP")) {
    if (!folder_.empty()) folder_ += "/link-" + os::unique_name();
  }

  // Each call adds its files and rewrites the script. So a source is replayed only if it did not compile; otherwise
  // its output is, which needs no headers. `headers` has the files that the sources read, by real path.
  void write(const std::vector<listed_input>& inputs, const link_options& options, arch target,
             const std::map<std::string, bytes>& headers = {}) {
    if (folder_.empty()) return;
    has_copies_ = !headers.empty();
    for (const auto& [path, content] : headers) put(copy_of(path), content.view());
    std::vector<std::string> words{"--arch", to_string(target)};
    append(words, flags_of(options, in_front_end | in_optimiser | in_assembler | in_linker | chooses_lto));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const input& code = *inputs[i].code;
      const std::string_view extension = extension_of(code.kind);
      std::string file = cat({i + 1, "-", safe_file_name(os::file_name_of(inputs[i].name))});
      if (!ends_with(file, extension)) file += extension;
      put(file, code.content.view());
      words.push_back(file);
      if (code.kind != code_kind::cuda_source) continue;
      add_include_dir(os::directory_of(inputs[i].name), words);
      add_source_options(code.source, words);
      add_source_options(options.source, words);
    }
    std::string script = "#!/bin/sh\ncd \"$(dirname \"$0\")\" && exec \"${JITWELD:-jitweld}\" link -o output";
    for (const std::string& word : words) script += " " + shell_word(word);
    put("replay.sh", script + " \"$@\"\n");
  }

  std::vector<diagnostic> warnings() const {
    if (fault_ == 0) return {};
    return {warning({}, {"JITWELD_DUMP: ", folder_, " cannot be written: ", std::strerror(fault_)})};
  }

 private:
  void put(const std::string& file, std::string_view content) {
    const std::string path = cat({folder_, "/", file});
    int cause = os::make_private_directories(os::directory_of(path));
    if (cause == 0) cause = os::replace_file(path, content, os::write_mode::create_private);
    if (cause != 0) fault_ = cause;
  }

  // The copies keep their places, so that relative includes find each other.
  static std::string copy_of(const std::string& real) {
    return "files/" + os::from_native(os::as_path(real).relative_path().native());
  }

  // The real folder follows its copy, for a library such as CUB, whose files are not copied.
  void add_include_dir(const std::string& folder, std::vector<std::string>& words) const {
    const std::string real = os::real_path(folder);
    if (real.empty()) return;
    if (has_copies_ && os::make_private_directories(cat({folder_, "/", copy_of(real)})) == 0)
      append(words, {"-I", copy_of(real)});
    append(words, {"-I", real});
  }

  void add_source_options(const source_options& source, std::vector<std::string>& words) {
    // The first of a name is written last.
    std::vector<source_header> headers = source.headers;
    for (const header_bundle& bundle : source.bundles)
      headers.insert(headers.begin(), bundle.headers().begin(), bundle.headers().end());
    for (const source_header& header : headers) {
      std::string path = "headers";
      for (const std::string_view part : split(header.name, '/')) path += "/" + safe_file_name(part);
      put(path, header.text.view());
    }
    if (!headers.empty()) append(words, {"-I", "headers"});
    for (const std::string& folder : source.include_dirs) add_include_dir(folder, words);
    source_options others = source;
    others.include_dirs.clear();
    append(words, flags_of(others));
  }

  std::string folder_;  // empty: no dump
  bool has_copies_ = false;
  int fault_ = 0;
};

}  // namespace detail

JITWELD_END
