// The one folder in which a host and all its workers keep precompiled headers, so that one limit holds for them all.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "jitweld/detail/cuda/search/temp_folder.hpp"
#include "jitweld/detail/os/per_process.hpp"

JITWELD_BEGIN
namespace detail {

// It is removed when the last toolchain that uses it goes. Thread-safe.
class precompiled_folder {
 public:
  explicit precompiled_folder(const precompiled_folder* /*before_fork*/) {}

  // Null if none can be made.
  static temp_folder get(const toolchain& tools) {
    precompiled_folder& self = of_process();
    const std::lock_guard<std::mutex> lock(self.mutex_);
    temp_folder folder = self.folder_.lock();
    // A cleaner of temporary files may have come by.
    if (folder && os::status_of(files_in(*folder)).trusted) return folder;
    folder = make_temp_folder(tools);
    if (!folder || os::make_private_directory(files_in(*folder)) != 0) return nullptr;
    self.folder_ = folder;
    return folder;
  }

  // The host holds the lock of the folder itself. That of this one is held by whoever is making a precompiled header.
  static std::string files_in(const os::temp_directory& folder) { return folder.path() + "/precompiled"; }

 private:
  static precompiled_folder& of_process() {
    static const auto& all = *new per_process<precompiled_folder>;
    return all.get();
  }

  std::mutex mutex_;
  std::weak_ptr<const os::temp_directory> folder_;
};

}  // namespace detail

JITWELD_END
