// A private folder that is removed with its files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail::os {

// path() is empty if none could be made. If the process dies first, remove_abandoned() removes the folder later.
class temp_directory {
 public:
  temp_directory() : temp_directory(temp_directories()) {}

  // In the first of these folders that allows it.
  explicit temp_directory(const std::vector<std::string>& parents) {
    for (const std::string& parent : parents) {
      // Another process may take the folder for abandoned before it is locked.
      for (int tries = 0; tries < 3 && path_.empty() && is_absolute(parent); ++tries) {
        std::string path = cat({parent, "/", prefix, unique_name()});
        if (make_private_directory(path) != 0) break;
        if (!lock_.emplace(path).is_taken() && status_of(path).exists) path_ = std::move(path);
      }
    }
  }
  temp_directory(const temp_directory&) = delete;
  temp_directory& operator=(const temp_directory&) = delete;
  ~temp_directory() {
    lock_.reset();
    if (!path_.empty()) remove_tree(path_);
  }

  const std::string& path() const { return path_; }

  static bool is_one(std::string_view path) {
    const std::string name = file_name_of(path);
    return starts_with(name, prefix) && name.size() == prefix.size() + 16;
  }

  // Removes the folders in `parent` whose process has ended.
  static void remove_abandoned(const std::string& parent) {
    for (const std::string& name : list_directory(parent)) {
      if (!is_one(name)) continue;
      const std::string other = cat({parent, "/", name});
      if (!status_of(other).trusted) continue;
      {
        const folder_lock lock(other);
        if (!lock.is_held()) continue;
        remove_tree(other);
      }
      // On Windows the lock is a file in the folder, which is empty only now.
      remove_file(other);
    }
  }

 private:
  static constexpr std::string_view prefix = "jitweld-run-";

  std::string path_;
  std::optional<folder_lock> lock_;
};

}  // namespace detail::os

JITWELD_END
