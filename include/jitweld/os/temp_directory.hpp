// A private folder that is removed with its files.
#pragma once

#include <string>
#include <utility>

#include "jitweld/os/file.hpp"

JITWELD_BEGIN
namespace detail::os {

// path() is empty if none could be made.
class temp_directory {
 public:
  temp_directory() {
    for (const std::string& parent : temp_directories()) {
      std::string path = cat({parent, "/jitweld-", unique_name()});
      if (!is_absolute(parent) || make_private_directory(path) != 0) continue;
      path_ = std::move(path);
      break;
    }
  }
  temp_directory(const temp_directory&) = delete;
  temp_directory& operator=(const temp_directory&) = delete;
  ~temp_directory() {
    if (!path_.empty()) remove_tree(path_);
  }

  const std::string& path() const { return path_; }

 private:
  // Removing as a file comes first, so that a link is never followed.
  static void remove_tree(const std::string& folder) {
    for (const std::string& name : list_directory(folder)) {
      if (const std::string path = cat({folder, "/", name}); !remove_file(path)) remove_tree(path);
    }
    remove_directory(folder);
  }

  std::string path_;
};

}  // namespace detail::os
JITWELD_END
