// Every file that a CUDA source could include, for its cache key.
//
// It follows every branch, so it finds more than the compiler reads, never less. It stops at the toolkit's headers, and
// at a user's copy of them or of CCCL, which are known as whole trees.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "jitweld/detail/source/handed_flags.hpp"
#include "jitweld/detail/source/header_reads.hpp"
#include "jitweld/detail/source/included_file.hpp"
#include "jitweld/detail/source/nvrtc_flags.hpp"
#include "jitweld/detail/source/system_headers.hpp"

JITWELD_BEGIN
namespace detail {

// A source, with its texts as NVRTC takes them.
struct source_texts {
  std::string name;
  bytes text;
  source_options options;
  std::vector<const bundle_facts*> bundles;
  std::vector<std::string> c_library_folders = {};  // searched after the standard headers
};

// Valid while its arguments live.
class include_scan {
 public:
  include_scan(const linker_config& config, const found_tool& nvrtc, const source_texts& source, const raw_flags& raw)
      : config_(&config), nvrtc_(&nvrtc), source_(&source), folders_(source.options.include_dirs) {
    append(folders_, raw.include_dirs);
    append(folders_, source.c_library_folders);
    obstacle = raw.obstacle;
    for (const std::string& folder : folders_) {
      libraries_.push_back(libraries_in(folder));
      if (!is_plain_folder(folder))
        obstacle = cat({"NVRTC does not take the include folder '", folder, "' as it is spelt"});
    }
    for (const source_header& header : source.options.headers) own_names_.add(header.name);
    for (const std::string& define : source.options.defines)
      traits.add(cat({"#define ", replace_all(define, "=", " ")}));
    for (const nvrtc_flag& flag : parse_nvrtc_flags(source.options.flags)) {
      if (flag.name == "D" || flag.name == "define-macro")
        traits.add(cat({"#define ", replace_all(flag.value, "=", " ")}));
    }
    pending_.push_back({source.name, source.text, !raw.has({"no-source-include"}), true});
    pending_.push_back({source.name, join(source.options.defines, "\n") + join(source.options.flags, "\n"), false});
    for (const source_header& header : source.options.headers)
      pending_.push_back({header.name, header.text, false, true});
    for (const std::string& name : raw.pre_includes) follow({"./", {}, false}, {name, true});
    for (const bundle_facts* bundle : source.bundles) {
      if (!bundle->obstacle.empty()) obstacle = bundle->obstacle;
      traits.add(bundle->traits);
      for (const std::string& name : bundle->computing) add_once(computing_folders_, os::directory_of(name));
      for (const auto& [includer, line] : bundle->outside) follow({includer, {}, false, true}, line);
    }
    read_pending();
    if (reaches_trees_ || !obstacle.empty() || has_computed_include()) add_trees();
    is_complete = is_complete && !has_computed_include() && has_only_known_flags(source.options.flags) &&
                  !(toolkit && traits.names_header_in_macro);
  }

  std::vector<included_file> files;
  std::shared_ptr<const toolkit_trees> toolkit;  // null if the source cannot reach it
  std::vector<tree_ptr> trees;                   // the user's, then the toolkit's
  bool includes_cub_or_thrust = false;
  bool needs_default_device = false;  // for a header of the toolkit that jitweld wraps
  std::string obstacle;               // why the result may depend on more than all this; empty if it cannot

  text_traits traits;                         // of all but the trees
  bool is_complete = true;                    // false: NVRTC may read a header that is not here, and must be asked
  std::shared_ptr<const header_reads> reads;  // that with() has added, or null

  const std::vector<std::string>& folders() const { return folders_; }
  const std::vector<std::vector<std::string>>& libraries() const { return libraries_; }
  bool has_computed_include() const { return !computing_folders_.empty(); }
  bool has_file_at(const std::string& path) const { return paths_.count(path) != 0; }

  // This scan, which has no reads yet, with every file that a computed include could find under one of their names.
  include_scan with(const header_reads& listed) const {
    include_scan wider = *this;
    wider.reads = std::make_shared<const header_reads>(listed);
    wider.add_reads();
    return wider;
  }

  // Whether a header that NVRTC has read is in the key.
  bool covers(const std::string& path) const {
    const os::file_status file = os::status_of(path);
    return file.exists && (first_of_identity_.count(identity_of(path, file)) != 0 ||
                           any_of(trees, [&file](const tree_ptr& tree) { return tree->holds(file); }));
  }

  // The marked files, to be given in memory. There each goes by its absolute path, from which its own includes are
  // found.
  std::vector<source_header> decoded_files() const {
    std::vector<source_header> headers;
    std::unordered_set<std::string> names;
    for (const included_file& file : files) {
      if (!file.is_sure || !is_marked(file)) continue;
      const result<bytes> plain = c_text(file.path, file.content);
      const std::string& path = file.place;
      const auto is_namesake = [&](const included_file& other) {
        return other.is_sure && other.spelling == file.spelling && other.place != path;
      };
      if (!plain || any_of(files, is_namesake)) continue;
      if (names.insert(path).second) headers.push_back({path, *plain});
      if (names.insert(file.spelling).second) headers.push_back({file.spelling, cat({"#include \"", path, "\"\n"})});
    }
    return headers;
  }

 private:
  struct text {
    std::string path;
    bytes content;
    bool looks_beside;  // false: NVRTC may or may not look beside it
    bool is_in_memory = false;
    std::optional<std::size_t> file = std::nullopt;  // set if the content is still to be read from this one of `files`
  };

  struct text_facts {
    include_list includes;
    text_traits traits;
  };

  // Some file systems have no inodes.
  static std::string identity_of(const std::string& path, const os::file_status& status) {
    return status.inode == 0 ? os::real_path(path) : os::stamp_of(status);
  }

  // Paths such as a/../a/x.h would otherwise grow for ever.
  std::string place_of(const std::string& path) {
    const auto [folder, is_new] = real_folders_.try_emplace(os::directory_of(path));
    if (is_new) folder->second = os::real_path(folder->first);
    return cat({folder->second, "/", os::file_name_of(path)});
  }

  // NVRTC trims a folder's name, and -I- changes the order of its search.
  static bool is_plain_folder(std::string_view folder) {
    return !folder.empty() && folder == trim(folder) && folder != "-";
  }

  static constexpr std::string_view whole_folder = ".";

  // The parts of an include folder that are known as trees. The user's own headers beside them are scanned.
  static std::vector<std::string> libraries_in(const std::string& folder) {
    const auto has = [&folder](std::string_view file) { return os::status_of(cat({folder, "/", file})).exists; };
    if (has("cuda_runtime_api.h")) return {std::string(whole_folder)};
    std::vector<std::string> libraries;
    for (const std::string_view landmark : {"cub/version.cuh", "thrust/version.h", "cuda/std/version", "nv/target"})
      add_if(libraries, has(landmark), before(landmark, "/"));
    return libraries;
  }

  bool is_in_tree(std::size_t folder, std::string_view spelling) const {
    const std::vector<std::string>& libraries = libraries_[folder];
    if (libraries.empty()) return false;
    const std::string normal = os::normal_path(spelling);
    const std::string_view first = before(normal, "/");
    return is_listed(libraries, first) || (is_listed(libraries, whole_folder) && first != "..");
  }

  // By a standard header, which comes before this folder. A wrapper goes on to the folders behind it.
  bool is_hidden(std::size_t folder, std::string_view spelling) const {
    return folder + source_->c_library_folders.size() >= folders_.size() && standard_headers().replaces(spelling);
  }

  bool is_in_memory(std::string_view includer, const include_line& line) const {
    const auto is_in = [&](const memory_names& names) {
      return names.find(includer, line.spelling, line.is_quoted).has_value();
    };
    return is_in(own_names_) ||
           any_of(source_->bundles, [&](const bundle_facts* bundle) { return is_in(bundle->names); });
  }

  // A level of includes at a time. Its texts are read and searched in parallel, and then followed in order.
  void read_pending() {
    constexpr std::size_t texts_per_task = 6;
    while (!pending_.empty()) {
      const std::vector<text> level = std::exchange(pending_, {});
      std::vector<std::optional<text_facts>> facts(level.size());
      const std::size_t tasks = level.size() / texts_per_task + 1;
      (void)parallel_for(*config_, tasks, [&](std::size_t task) -> result<void> {
        for (std::size_t i = task; i < level.size(); i += tasks) facts[i] = read(level[i]);
        return {};
      });
      for (std::size_t i = 0; i < level.size(); ++i) {
        const std::string& path = level[i].path;
        if (!facts[i]) {
          obstacle = path + " is not a file that can be read";
          continue;
        }
        const include_list& includes = facts[i]->includes;
        traits.add(facts[i]->traits);
        if (!includes.obstacle.empty()) obstacle = cat({path, " ", includes.obstacle});
        if (includes.has_computed_include) add_once(computing_folders_, os::directory_of(path));
        for (const include_line& line : includes.lines) follow(level[i], line);
      }
    }
    for (included_file& file : files) {
      if (!file.digest.empty()) continue;
      const included_file& same = files[first_at_place_.at(file.place)];
      file.content = same.content;
      file.digest = same.digest;
    }
  }

  // It may run for several texts at once.
  std::optional<text_facts> read(const text& next) {
    bytes content = next.content;
    if (next.file) {
      included_file& file = files[*next.file];
      const result<bytes> saved = file.status.is_regular ? os::read_file(file.path) : fail(error_kind::bad_input, {});
      if (!saved) return std::nullopt;
      file.content = *saved;
      file.digest = wide_digest(saved->view());
      const result<bytes> decoded = decode_text(file.path, *saved);
      content = decoded ? *decoded : *saved;
    }
    text_facts facts{include_list(content.view()), {}};
    facts.traits.add(content.view());
    return facts;
  }

  void follow(const text& includer, const include_line& line) {
    includes_cub_or_thrust |= starts_with(line.spelling, "cub/") || starts_with(line.spelling, "thrust/");
    if (is_in_memory({}, {line.spelling}) && !line.is_next) return;
    // An include of a neighbour in memory is rewritten unless it is oddly written. So the disk is still searched.
    const bool is_neighbour = includer.is_in_memory && is_in_memory(includer.path, line);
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
      if (is_hidden(i, line.spelling)) continue;
      const bool is_tree = is_in_tree(i, line.spelling);
      const bool is_found =
          is_tree ? os::status_of(cat({folders_[i], "/", line.spelling})).is_regular : is_in(folders_[i], i + 1);
      reaches_trees_ |= is_found && is_tree;
      if (is_found && !line.is_next) return;
    }
    if (is_neighbour) return;
    reaches_trees_ = true;
    needs_default_device |=
        line.spelling == thrust_complex || contains(cat({" ", thrust_algorithms, " "}), cat({" ", line.spelling, " "}));
  }

  // False if there is no such file.
  bool add_file(const std::string& spelling, std::size_t folder, const std::string& path, bool is_sure = true) {
    const auto [known, is_new] = tried_.try_emplace(cat({is_sure, spelling, "\n", path}), false);
    if (!is_new) return known->second;
    const os::file_status status = os::status_of(path);
    if (!status.exists || status.is_directory) return false;
    known->second = true;
    included_file file{spelling, folder, path, is_sure, status, place_of(path)};
    file.first = first_of_identity_.try_emplace(identity_of(path, status), files.size()).first->second;
    if (first_at_place_.try_emplace(file.place, files.size()).second)
      pending_.push_back({file.place, {}, true, false, files.size()});
    paths_.insert(path);
    files.push_back(std::move(file));
    return true;
  }

  void add_reads() {
    std::unordered_map<std::string, std::vector<const std::string*>> by_first_part;
    for (const std::string& spelling : reads->spellings) {
      if (os::is_absolute(spelling)) {
        add_file(spelling, 0, spelling, false);
      } else {
        by_first_part[lower_case(spelling.substr(0, spelling.find_first_of(os::path_separators)))].push_back(&spelling);
      }
    }
    // Listing a folder costs less than trying every name in it. Some file systems ignore case.
    const auto search = [&](const std::string& folder, std::size_t number) {
      std::set<std::string> entries{".", ".."};
      for (const std::string& entry : os::list_directory(folder)) entries.insert(lower_case(entry));
      for (const std::string& entry : entries) {
        const auto named = by_first_part.find(entry);
        for (std::size_t i = 0; named != by_first_part.end() && i < named->second.size(); ++i) {
          const std::string& spelling = *named->second[i];
          if (number > folders_.size() || !(is_in_tree(number - 1, spelling) || is_hidden(number - 1, spelling)))
            add_file(spelling, number, cat({folder, "/", spelling}), false);
        }
      }
      read_pending();
    };
    for (std::size_t i = 0; i < folders_.size(); ++i) search(folders_[i], i + 1);
    search(os::directory_of(source_->name), folders_.size() + 1);
    // What is found may have computed includes of its own.
    for (std::size_t i = 0; i < computing_folders_.size(); ++i)
      search(std::string(computing_folders_[i]), folders_.size() + 2 + i);
    add_paths_left_behind();
  }

  // The headers were copied to other folders, and an old one now differs from its copy.
  void add_paths_left_behind() {
    std::unordered_set<std::string> copies;
    for (const included_file& file : files) copies.insert(os::file_name_of(file.path) + file.digest);
    for (const std::string& path : reads->paths) {
      if (has_file_at(path) || !os::status_of(path).is_regular || covers(path)) continue;
      const result<bytes> content = os::read_file(path);
      if (!content || copies.count(os::file_name_of(path) + wide_digest(content->view())) == 0)
        add_file(path, 0, path, false);
    }
    read_pending();
  }

  void add_trees() {
    toolkit = system_headers::of(config_->toolchain).toolkit(*config_, *nvrtc_);
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      for (const std::string& library : libraries_[i]) {
        const std::string folder = os::real_path(cat({folders_[i], "/", library}));
        const auto holds_it = [&folder](const tree_ptr& tree) {
          return starts_with(folder + "/", tree->folder() + "/");
        };
        if (!any_of(toolkit->trees, holds_it)) trees.push_back(std::make_shared<header_tree>(*config_, folder));
      }
    }
    is_complete = trees.empty();
    append(trees, toolkit->trees);
    for (const tree_ptr& tree : trees) {
      if (!tree->is_whole()) obstacle = tree->folder() + " could not be listed";
    }
    if (obstacle.empty() && !folders_.empty()) add_replacements();
  }

  // The user's files that a tree's own includes may find first.
  void add_replacements() {
    std::string names = "\n";
    for (const source_header& header : standard_headers().files) names += cat({before(header.name, "/"), "\n"});
    for (const tree_ptr& tree : trees) {
      const result<bytes> more = tree->included_names(*config_);
      if (!more) obstacle = more.error().message();
      if (more) names += more->view();
    }
    // An include that a macro computes can name anything in a tree of the user's.
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      const bool is_whole = is_listed(libraries_[i], whole_folder);
      names += join(is_whole ? os::list_directory(folders_[i]) : libraries_[i], "\n") + "\n";
    }
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      std::vector<std::string> entries = os::list_directory(folders_[i]);
      std::sort(entries.begin(), entries.end());
      for (const std::string& entry : entries) {
        const std::string path = cat({folders_[i], "/", entry});
        if (is_in_tree(i, entry) || is_hidden(i, entry) || !contains(names, cat({"\n", entry, "\n"})) ||
            add_file(entry, i + 1, path))
          continue;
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
  std::vector<std::vector<std::string>> libraries_;  // for each folder
  memory_names own_names_;                           // of the headers that are in no bundle
  bool reaches_trees_ = false;
  std::vector<text> pending_;
  std::unordered_map<std::string, bool> tried_;  // by spelling and path
  std::unordered_map<std::string, std::size_t> first_at_place_;
  std::unordered_set<std::string> paths_;
  std::unordered_map<std::string, std::size_t> first_of_identity_;
  std::unordered_map<std::string, std::string> real_folders_;
  std::vector<std::string> computing_folders_;  // of the texts that have a computed include
};

}  // namespace detail

JITWELD_END
