// The part of a cache folder that holds precompiled headers. Each entry is a folder, which is renamed into place whole.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "jitweld/detail/os/temp_directory.hpp"

JITWELD_BEGIN
namespace detail {

inline std::string stored_headers_folder(const std::string& cache_folder) { return cache_folder + "/precompiled"; }

struct stored_header_entry {
  std::string path;
  std::uint64_t size = 0;
  std::uint64_t used_ns = 0;
};

// The cache folder may be shared with other files, so only the names that jitweld gives count.
inline std::vector<stored_header_entry> stored_headers_in(const std::string& cache_folder) {
  constexpr std::size_t key_size = 32;
  const std::string folder = stored_headers_folder(cache_folder);
  std::vector<stored_header_entry> entries;
  for (const std::string& name : os::list_directory(folder)) {
    if (name.find_first_not_of("0123456789abcdef") != key_size || name[key_size] != '-') continue;
    stored_header_entry entry{cat({folder, "/", name})};
    entry.used_ns = os::status_of(entry.path).modified_ns;
    for (const std::string& file : os::glob(entry.path, "*")) entry.size += os::status_of(file).size;
    entries.push_back(std::move(entry));
  }
  return entries;
}

inline std::uint64_t bytes_of(const std::vector<stored_header_entry>& entries) {
  std::uint64_t total = 0;
  for (const stored_header_entry& entry : entries) total += entry.size;
  return total;
}

// The least recently used go first, and under a limit of 0 all do. Returns how many went.
inline std::uint64_t prune_stored_headers(const std::string& cache_folder, std::uint64_t most_bytes) {
  os::temp_directory::remove_abandoned(stored_headers_folder(cache_folder));
  std::vector<stored_header_entry> entries = stored_headers_in(cache_folder);
  std::sort(entries.begin(), entries.end(), [](const auto& x, const auto& y) { return x.used_ns < y.used_ns; });
  std::uint64_t total = bytes_of(entries);
  std::uint64_t removed = 0;
  for (; removed < entries.size() && (total > most_bytes || most_bytes == 0); ++removed) {
    os::remove_tree(entries[removed].path);
    total -= entries[removed].size;
  }
  return removed;
}

}  // namespace detail

JITWELD_END
