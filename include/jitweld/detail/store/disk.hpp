// Cache entries as files, shared between processes without locks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/cache.hpp"
#include "jitweld/api/cache_store.hpp"
#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail {

class disk_store final : public cache_store {
 public:
  disk_store(std::string folder, std::uint64_t capacity, cache_tally& tally)
      : folder_(std::move(folder)), capacity_(capacity), tally_(tally) {}

  std::optional<bytes> load(const std::string& name) override {
    const std::string path = path_of(name);
    if (!os::status_of(path).is_regular || !os::status_of(folder_).trusted) return std::nullopt;
    result<bytes> entry = os::read_file(path);
    if (!entry) return std::nullopt;
    os::touch(path);
    return std::move(*entry);
  }

  bool save(const std::string& name, std::string_view entry) override {
    if (blocks_of(entry.size()) * usage_block > capacity_) return true;
    // What is read from here runs on the GPU, so a folder that others can write to is not used.
    if (os::make_private_directories(folder_) != 0 || !os::status_of(folder_).trusted) return false;
    const std::string path = path_of(name);
    if (os::make_private_directories(os::directory_of(path)) != 0) return false;
    // Counted first, so that what a killed writer leaves is counted too.
    if (os::write_file(usage_file(folder_), std::string(blocks_of(entry.size()), '.'),
                       os::write_mode::append_private) != 0)
      return false;
    const bool saved = os::replace_file(path, entry, os::write_mode::create_private) == 0;
    if (saved) os::touch(path);
    if (bytes_used_in(folder_) > capacity_) evict();
    return saved;
  }

 private:
  static std::uint64_t blocks_of(std::uint64_t size) { return size / usage_block + 1; }

  std::string path_of(const std::string& name) const {
    return cat({folder_, "/", name.substr(0, 2), "/", name, ".jw"});
  }

  // The folder may be shared with other files, which are never touched.
  static bool is_ours(std::string_view name) {
    return name.find_first_not_of("0123456789abcdef") == 16 && (name.substr(16) == ".jw" || name.substr(16) == ".part");
  }

  // Removes the least recently used, down to four fifths, so that scans stay rare.
  void evict() {
    struct file {
      std::string path;
      os::file_status status;
    };
    std::vector<file> files;
    std::uint64_t blocks = 0;
    for (const std::string& shard : os::list_directory(folder_)) {
      if (shard.size() != 2) continue;
      for (const std::string& name : os::list_directory(cat({folder_, "/", shard}))) {
        if (!is_ours(name)) continue;
        std::string path = cat({folder_, "/", shard, "/", name});
        const os::file_status status = os::status_of(path);
        blocks += blocks_of(status.size);
        files.push_back({std::move(path), status});
      }
    }
    std::sort(files.begin(), files.end(),
              [](const file& x, const file& y) { return x.status.modified_ns < y.status.modified_ns; });
    for (std::size_t i = 0; i + 1 < files.size() && blocks * usage_block > capacity_ / 5 * 4; ++i) {
      const file& oldest = files[i];
      if (os::remove_file(oldest.path)) ++tally_.disk_evictions;
      blocks -= blocks_of(oldest.status.size);
    }
    os::replace_file(usage_file(folder_), std::string(blocks, '.'), os::write_mode::create_private);
  }

  std::string folder_;
  std::uint64_t capacity_;
  cache_tally& tally_;
};

}  // namespace detail

JITWELD_END
