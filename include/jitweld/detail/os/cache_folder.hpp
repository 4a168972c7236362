// The files of a cache folder, which processes read and write without locks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "jitweld/api/core/cache_options.hpp"
#include "jitweld/detail/os/path.hpp"

JITWELD_BEGIN
namespace detail {

// A file with one byte for each block in use. Appends are atomic, so its size tells every process when to evict.
inline std::string usage_file(const std::string& folder) { return folder + "/jitweld-usage"; }
inline constexpr std::uint64_t usage_block = 4096;
inline std::uint64_t blocks_of(std::uint64_t size) { return size / usage_block + 1; }
inline std::uint64_t bytes_used_in(const std::string& folder) {
  return os::status_of(usage_file(folder)).size * usage_block;
}

inline constexpr char claim_suffix[] = ".claim";

struct cache_file {
  std::string path;
  os::file_status status;
};

// The folder may be shared with other files, which are never touched.
inline std::vector<cache_file> cache_files_in(const std::string& folder) {
  std::vector<cache_file> files;
  for (const std::string& shard : os::list_directory(folder)) {
    if (shard.size() != 2) continue;
    for (const std::string& name : os::list_directory(cat({folder, "/", shard}))) {
      if (name.find_first_not_of("0123456789abcdef") != 16 ||
          !is_listed({".jw", ".part", claim_suffix}, name.substr(16)))
        continue;
      const std::string path = cat({folder, "/", shard, "/", name});
      files.push_back({path, os::status_of(path)});
    }
  }
  return files;
}

struct pruning {
  std::uint64_t removed = 0;
  std::string stuck;  // a file that could not be removed
};

// The least recently used go first, and the `spared` newest stay.
inline pruning prune_folder(const std::string& folder, std::uint64_t most_bytes, std::size_t spared) {
  std::vector<cache_file> files = cache_files_in(folder);
  std::sort(files.begin(), files.end(),
            [](const cache_file& x, const cache_file& y) { return x.status.modified_ns < y.status.modified_ns; });
  std::uint64_t blocks = 0;
  for (const cache_file& file : files) blocks += blocks_of(file.status.size);
  pruning done;
  for (std::size_t i = 0; i + spared < files.size() && blocks * usage_block > most_bytes; ++i) {
    done.removed += os::remove_file(files[i].path) ? 1U : 0U;
    if (os::status_of(files[i].path).exists) {
      done.stuck = files[i].path;
    } else {
      blocks -= blocks_of(files[i].status.size);
    }
  }
  if (!files.empty() || os::status_of(usage_file(folder)).exists)
    os::replace_file(usage_file(folder), std::string(blocks, '.'), os::write_mode::create_private);
  return done;
}

// What is read from a cache runs on the GPU, so a folder that others can write to is not used.
inline std::vector<std::string> folder_faults(const cache_options& options, int save_fault) {
  std::vector<std::string> faults;
  const auto is_usable = [&faults](const std::string& folder, bool must_exist) {
    const os::file_status status = os::status_of(folder);
    const char* const why = !status.exists         ? (must_exist ? "it does not exist. Check its path" : nullptr)
                            : !status.is_directory ? "it is not a folder. Check its path"
                            : !status.trusted
                                ? "another user owns it, or everyone can write to it. Change its owner or its mode"
                            : !os::can_list(folder) ? "this user cannot read it. Change its mode, as with chmod -R a+rX"
                                                    : nullptr;
    if (why != nullptr) faults.push_back(cat({"the cache folder ", folder, " is not used, as ", why}));
    return why == nullptr;
  };
  for (const std::string& folder : options.read_only_directories) is_usable(folder, true);
  if (!options.directory.empty() && is_usable(options.directory, false) && save_fault != 0) {
    faults.push_back(cat({"the cache folder ", options.directory, " cannot be written: ", std::strerror(save_fault),
                          ". Name another in JITWELD_CACHE_DIR"}));
  }
  return faults;
}

}  // namespace detail

JITWELD_END
