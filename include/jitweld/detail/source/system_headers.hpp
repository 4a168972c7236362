// The headers that a source gets without naming their folders: the toolkit's, and the standard ones.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/search/temp_folder.hpp"
#include "jitweld/detail/cuda/search/toolkit_headers.hpp"
#include "jitweld/detail/source/header_tree.hpp"
#include "jitweld/detail/source/standard_headers.hpp"

JITWELD_BEGIN
namespace detail {

struct toolkit_trees {
  std::vector<std::string> folders;
  std::vector<tree_ptr> trees;  // they hold all the folders
  std::string missing;
  temp_folder bundled;  // where there is no cache folder to keep NVRTC's own set in
  bool has_bundled = false;
};

struct standard_folder {
  std::string path;
  temp_folder owner;  // null if it stays
};
using standard_folder_ptr = std::shared_ptr<const standard_folder>;

// A part of a toolchain's memory. Thread-safe.
class system_headers {
 public:
  static system_headers& of(const toolchain& tools) { return memory_of(tools).part<system_headers>(); }

  std::shared_ptr<const toolkit_trees> toolkit(const linker_config& config, const found_tool& nvrtc) {
    const std::lock_guard<std::mutex> lock(toolkit_mutex_);
    if (const auto known = toolkits_.find(nvrtc.path); known != toolkits_.end()) return known->second;
    const int earlier = std::exchange(os::last_shortage(), 0);
    const toolkit_headers found = toolkit_header_search::run(config.toolchain, nvrtc);
    toolkit_trees made{found.folders, {}, found.missing, nullptr};
    if (found.needs_bundled) add_bundled(config, nvrtc, made);
    for (const std::string& folder : made.folders) {
      const auto holds_it = [&folder](const std::string& other) { return starts_with(folder, other + "/"); };
      if (!any_of(made.folders, holds_it)) made.trees.push_back(std::make_shared<header_tree>(config, folder));
    }
    const bool is_sure = std::exchange(os::last_shortage(), earlier) == 0 &&
                         !any_of(made.trees, [](const tree_ptr& tree) { return !tree->is_whole(); });
    // Headers that are missing may be installed meanwhile.
    return is_sure && !made.folders.empty() ? toolkits_[nvrtc.path] = share(std::move(made)) : share(std::move(made));
  }

  // For when a header has changed.
  void forget() {
    const std::lock_guard<std::mutex> lock(toolkit_mutex_);
    toolkits_.clear();
  }

  // They are files, and not in memory, as NVRTC would prefer those even to a file beside its includer. A precompiled
  // header that stays needs them to stay too, in the cache folder. Null if they cannot be written.
  standard_folder_ptr standard(const linker_config& config, bool stays) {
    if (stays) {
      const std::string path = cat({os::real_path(config.cache.directory()), "/headers-", standard_headers().digest});
      return write_standard_headers(path) ? share(standard_folder{path, nullptr}) : nullptr;
    }
    const std::lock_guard<std::mutex> lock(standard_mutex_);
    // A cleaner of temporary files may have come by.
    if (standard_ && os::status_of(standard_->path).trusted && write_standard_headers(standard_->path))
      return standard_;
    const temp_folder fresh = make_temp_folder(config.toolchain);
    const bool is_written = fresh && write_standard_headers(fresh->path());
    return standard_ = is_written ? share(standard_folder{fresh->path(), fresh}) : nullptr;
  }

 private:
  // Those that the folder lacks.
  static bool write_standard_headers(const std::string& folder) {
    return !any_of(standard_headers().files, [&folder](const source_header& file) {
      const std::string path = cat({folder, "/", file.name});
      const os::file_status status = os::status_of(path);
      if (status.trusted && status.size == file.text.size()) return false;
      const auto write = [&] { return os::replace_file(path, file.text.view(), os::write_mode::create_private) == 0; };
      return !write() && (os::make_private_directories(os::directory_of(path)) != 0 || !write());
    });
  }

  static bool lacks_bundled_files(const linker_config& config, const found_tool& nvrtc, const std::string& folder) {
    bundled_headers_info info{};
    const auto get_info =
        reinterpret_cast<int (*)(bundled_headers_info*, const char**)>(nvrtc.symbol("nvrtcGetBundledHeadersInfo"));
    if (get_info == nullptr || get_info(&info, nullptr) != 0) return false;
    const header_tree tree(config, folder);
    const auto is_header = [](const std::string& file) { return !starts_with(file, "/.nvrtc_"); };
    return tree.is_whole() &&
           std::count_if(tree.files().begin(), tree.files().end(), is_header) < std::ptrdiff_t{info.file_count};
  }

  // From 13.3. NVRTC locks the folder against other processes, and skips the work if it was done before.
  static void add_bundled(const linker_config& config, const found_tool& nvrtc, toolkit_trees& made) {
    constexpr unsigned skip_if_installed = 0;
    constexpr unsigned overwrite = 1;
    const compiler_function<const char*, unsigned, const char**> install{
        reinterpret_cast<int (*)(const char*, unsigned, const char**)>(nvrtc.symbol("nvrtcInstallBundledHeaders"))};
    const auto installs_in = [&](const std::string& parent) {
      const std::string folder =
          cat({parent, "/headers-", hex(hash(nvrtc.build_id.empty() ? os::stamp_of(nvrtc.file) : nvrtc.build_id))});
      if (os::make_private_directories(folder) != 0 || !os::status_of(parent).trusted ||
          install(folder.c_str(), skip_if_installed, nullptr) != 0)
        return false;
      // A cleaner of old files may have come by.
      if (lacks_bundled_files(config, nvrtc, folder) && install(folder.c_str(), overwrite, nullptr) != 0) return false;
      made.has_bundled = true;
      made.folders.insert(made.folders.begin(), {os::real_path(folder), os::real_path(folder) + "/cccl"});
      made.missing.clear();
      return true;
    };
    if (!config.cache.directory().empty() && installs_in(config.cache.directory())) return;
    made.bundled = make_temp_folder(config.toolchain);
    if (made.bundled) installs_in(made.bundled->path());
  }

  std::mutex toolkit_mutex_;
  std::map<std::string, std::shared_ptr<const toolkit_trees>> toolkits_;  // by NVRTC's path
  std::mutex standard_mutex_;
  standard_folder_ptr standard_;
};

}  // namespace detail

JITWELD_END
