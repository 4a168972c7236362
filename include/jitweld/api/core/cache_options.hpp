// A cache's settings and its counters.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "jitweld/api/core/cache_store.hpp"

JITWELD_BEGIN

struct cache_options {
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;  // 0: nothing is kept in memory
  std::uint64_t disk_bytes = std::uint64_t{1} << 30;      // 0: nothing is kept on disk
  std::string directory;               // empty: JITWELD_CACHE_DIR, or else jitweld in the user's cache folder
  std::shared_ptr<cache_store> store;  // used in place of the directory
  // Searched before the directory, and never written. Empty: JITWELD_CACHE_READ_ONLY, a list like PATH.
  std::vector<std::string> read_only_directories = {};
  bool store_follows_directory = false;  // use both: the directory first, and then the store
  // For precompiled headers in the directory, beside disk_bytes. 0: JITWELD_PRECOMPILED_SIZE, or else none stay.
  std::uint64_t precompiled_bytes = 0;
};

// Each lookup of a piece, a source or a link counts once.
struct cache_counters {
  std::uint64_t memory_hits = 0;  // also those that waited for another thread's work
  std::uint64_t store_hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t store_faults = 0;  // entries that could not be saved, or were read and rejected
  std::uint64_t memory_evictions = 0;
  std::uint64_t disk_evictions = 0;  // by this cache
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;         // in the folder, by every process
  std::uint64_t precompiled_bytes = 0;  // the same, of precompiled headers
};

JITWELD_END
