// Every file that a CUDA source could include, for its cache key.
//
// It follows every branch, so it finds more than the compiler reads, never less. It stops at the toolkit's headers, and
// at a user's copy of them, which are known as whole trees.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/source/nvrtc_flags.hpp"
#include "jitweld/detail/source/system_headers.hpp"

JITWELD_BEGIN
namespace detail {

struct included_file {
  std::string spelling;    // as written; no folder, so that a key holds on another machine
  std::size_t folder = 0;  // 0: beside its includer; then the search folders in order
  std::string path;
  bytes content;
  bool is_sure = true;  // false: NVRTC may not look there
};

// NVRTC refuses a file that has a byte order mark, or is UTF-16.
inline bool is_marked(const included_file& file) {
  const result<bytes> text = decode_text(file.path, file.content);
  return text && text->data() != file.content.data();
}

// A source, with its texts as NVRTC takes them.
struct source_texts {
  std::string name;
  bytes text;
  source_options options;
  std::vector<const bundle_facts*> bundles;
};

// Valid while its arguments live.
class include_scan {
 public:
  include_scan(const linker_config& config, const found_tool& nvrtc, const source_texts& source, const raw_flags& raw)
      : config_(&config), nvrtc_(&nvrtc), source_(&source), folders_(source.options.include_dirs) {
    append(folders_, raw.include_dirs);
    obstacle = raw.obstacle;
    for (const std::string& folder : folders_) is_tree_.push_back(is_library_folder(folder));
    pending_.push_back({source.name, source.text, !raw.has({"no-source-include"})});
    pending_.push_back({source.name, join(source.options.defines, "\n") + join(source.options.flags, "\n"), false});
    for (const source_header& header : source.options.headers) pending_.push_back({header.name, header.text, false});
    for (const std::string& name : raw.pre_includes) follow({"./", {}, false}, {name, true});
    for (const bundle_facts* bundle : source.bundles) {
      if (!bundle->obstacle.empty()) obstacle = bundle->obstacle;
      for (const auto& [includer, line] : bundle->outside) follow({includer, {}, false}, line);
    }
    read_pending();
    if (reaches_trees_ || !obstacle.empty()) add_trees();
  }

  std::vector<included_file> files;
  std::shared_ptr<const toolkit_trees> toolkit;  // null if the source cannot reach it
  std::vector<tree_ptr> trees;                   // the user's, then the toolkit's
  bool reaches_thrust_complex = false;           // in the toolkit
  std::string obstacle;                          // why the result may depend on more than all this; empty if it cannot

  // The marked files, to be given in memory. There each goes by its absolute path, from which its own includes are
  // found.
  std::vector<source_header> decoded_files() const {
    std::vector<source_header> headers;
    std::unordered_set<std::string> names;
    for (const included_file& file : files) {
      if (!file.is_sure || !is_marked(file)) continue;
      const result<bytes> plain = c_text(file.path, file.content);
      const std::string path = place_of(file.path);
      const auto is_namesake = [&](const included_file& other) {
        return other.is_sure && other.spelling == file.spelling && place_of(other.path) != path;
      };
      if (!plain || any_of(files, is_namesake)) continue;
      if (names.insert(path).second) headers.push_back({path, *plain});
      if (names.insert(file.spelling).second) headers.push_back({file.spelling, cat({"#include \"", path, "\"\n"})});
    }
    return headers;
  }

  // Paths such as a/../a/x.h would otherwise grow for ever.
  static std::string place_of(const std::string& path) {
    return cat({os::real_path(os::directory_of(path)), "/", os::file_name_of(path)});
  }

 private:
  struct text {
    std::string path;
    bytes content;
    bool looks_beside;  // false: NVRTC may or may not look beside it
  };

  static bool is_library_folder(const std::string& folder) {
    return any_of(std::initializer_list<const char*>{"/cuda_runtime_api.h", "/cuda/std/version", "/cub/version.cuh",
                                                     "/thrust/version.h"},
                  [&folder](const char* landmark) { return os::status_of(folder + landmark).exists; });
  }

  bool is_in_memory(const std::string& spelling) const {
    return any_of(source_->options.headers, [&spelling](const source_header& one) { return one.name == spelling; }) ||
           any_of(source_->bundles, [&spelling](const bundle_facts* one) { return one->names.count(spelling) != 0; });
  }

  void read_pending() {
    while (!pending_.empty()) {
      const text next = std::move(pending_.back());
      pending_.pop_back();
      const include_list includes(next.content.view());
      if (!includes.obstacle.empty()) obstacle = cat({next.path, " ", includes.obstacle});
      for (const include_line& line : includes.lines) follow(next, line);
    }
  }

  void follow(const text& includer, const include_line& line) {
    if (is_in_memory(line.spelling) && !line.is_next) return;
    if (os::is_absolute(line.spelling)) {
      add_file(line.spelling, 0, line.spelling);
      return;
    }
    const auto is_in = [&](const std::string& folder, std::size_t number, bool is_sure = true) {
      return add_file(line.spelling, number, cat({folder, "/", line.spelling}), is_sure);
    };
    if (line.is_quoted && is_in(os::directory_of(includer.path), 0, includer.looks_beside) && includer.looks_beside &&
        !line.is_next)
      return;
    if (line.is_quoted) is_in(os::directory_of(source_->name), folders_.size() + 1, false);
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      const bool is_found =
          is_tree_[i] ? os::status_of(cat({folders_[i], "/", line.spelling})).is_regular : is_in(folders_[i], i + 1);
      reaches_trees_ |= is_found && is_tree_[i];
      if (is_found && !line.is_next) return;
    }
    reaches_trees_ = true;
    reaches_thrust_complex |= line.spelling == thrust_complex;
  }

  // False if there is no such file.
  bool add_file(const std::string& spelling, std::size_t folder, const std::string& path, bool is_sure = true) {
    const auto [known, is_new] = tried_.try_emplace(cat({is_sure, spelling, "\n", path}), false);
    if (!is_new) return known->second;
    const os::file_status status = os::status_of(path);
    if (!status.exists || status.is_directory) return false;
    known->second = true;
    const result<bytes> content = status.is_regular ? os::read_file(path) : fail(error_kind::bad_input, {});
    if (!content) {
      obstacle = path + " is not a file that can be read";
      return true;
    }
    files.push_back({spelling, folder, path, *content, is_sure});
    std::string place = place_of(path);
    const result<bytes> decoded = decode_text(path, *content);
    if (scanned_.insert(place).second) pending_.push_back({std::move(place), decoded ? *decoded : *content, true});
    return true;
  }

  void add_trees() {
    toolkit = system_headers::of(config_->toolchain).toolkit(*config_, *nvrtc_);
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      if (!is_tree_[i]) continue;
      const std::string folder = os::real_path(folders_[i]);
      const auto holds_it = [&folder](const tree_ptr& tree) { return starts_with(folder + "/", tree->folder() + "/"); };
      if (!any_of(toolkit->trees, holds_it)) trees.push_back(std::make_shared<header_tree>(*config_, folder));
    }
    append(trees, toolkit->trees);
    for (const tree_ptr& tree : trees) {
      if (!tree->is_whole()) obstacle = tree->folder() + " could not be listed";
    }
    if (obstacle.empty() && std::find(is_tree_.begin(), is_tree_.end(), false) != is_tree_.end()) add_replacements();
  }

  // The user's files that a tree's own includes may find first.
  void add_replacements() {
    std::string names = "\n";
    for (const standard_header& header : standard_header_table) names += replace_all(header.names, " ", "\n") + "\n";
    for (const tree_ptr& tree : trees) {
      const result<bytes> more = tree->included_names(*config_);
      if (!more) obstacle = more.error().message();
      if (more) names += more->view();
    }
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      std::vector<std::string> entries = is_tree_[i] ? std::vector<std::string>() : os::list_directory(folders_[i]);
      std::sort(entries.begin(), entries.end());
      for (const std::string& entry : entries) {
        const std::string path = cat({folders_[i], "/", entry});
        if (!contains(names, cat({"\n", entry, "\n"})) || add_file(entry, i + 1, path)) continue;
        const header_tree below(*config_, path);
        for (const std::string& file : below.files()) add_file(entry + file, i + 1, path + file);
      }
    }
    read_pending();
  }

  const linker_config* config_;
  const found_tool* nvrtc_;
  const source_texts* source_;
  std::vector<std::string> folders_;
  std::vector<bool> is_tree_;
  bool reaches_trees_ = false;
  std::vector<text> pending_;
  std::unordered_map<std::string, bool> tried_;  // by spelling and path
  std::unordered_set<std::string> scanned_;
};

}  // namespace detail

JITWELD_END
