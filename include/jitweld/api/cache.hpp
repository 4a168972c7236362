// The cache of compiled pieces, compiled sources and whole links.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "jitweld/api/cache_options.hpp"
#include "jitweld/detail/os/per_process.hpp"

JITWELD_BEGIN

namespace detail {

inline bool is_switched_on(const char* variable) {
  const std::string value = os::environment_variable(variable);
  return !is_listed({"", "0", "off", "OFF", "false", "no"}, value);
}

class cache_state;

// The counters, which any thread may raise.
struct cache_tally {
  std::atomic<std::uint64_t> memory_hits{0};
  std::atomic<std::uint64_t> store_hits{0};
  std::atomic<std::uint64_t> misses{0};
  std::atomic<std::uint64_t> store_faults{0};
  std::atomic<std::uint64_t> memory_evictions{0};
  std::atomic<std::uint64_t> disk_evictions{0};
  std::atomic<std::uint64_t> memory_bytes{0};
};

// A file with one byte for each block in use. Appends are atomic, so its size tells every process when to evict.
inline std::string usage_file(const std::string& folder) { return folder + "/jitweld-usage"; }
inline constexpr std::uint64_t usage_block = 4096;
inline std::uint64_t bytes_used_in(const std::string& folder) {
  return os::status_of(usage_file(folder)).size * usage_block;
}

struct cache_handle {
  explicit cache_handle(cache_options given) : options(std::move(given)) {
    std::string& folder = options.directory;
    if (folder.empty()) folder = os::environment_variable("JITWELD_CACHE_DIR");
    if (folder.empty() && !os::user_cache_directory().empty()) folder = os::user_cache_directory() + "/jitweld";
    if (options.store || options.disk_bytes == 0) folder.clear();
  }

  cache_options options;  // its directory is empty if nothing is kept on disk
  cache_tally tally;
  per_process<cache_state> state;
};

}  // namespace detail

// Copies share one cache. Thread-safe. Making one reads the environment and touches no file.
class cache {
 public:
  cache() : cache(cache_options{}) {}

  // JITWELD_CACHE_DISABLE turns any cache off; CUDA_CACHE_DISABLE one that names no directory or store.
  explicit cache(const cache_options& options) {
    const bool is_named = options.store || !options.directory.empty();
    if (detail::is_switched_on("JITWELD_CACHE_DISABLE")) return;
    if (is_named || !detail::is_switched_on("CUDA_CACHE_DISABLE"))
      state_ = std::make_shared<detail::cache_handle>(options);
  }
  cache(detail::access /*key*/, std::nullptr_t) {}
  cache(const cache&) = default;
  cache& operator=(const cache&) = default;

  static cache none() { return detail::access::make<cache>(nullptr); }

  bool enabled() const { return static_cast<bool>(state_); }
  // Empty when nothing is kept on disk.
  std::string directory() const { return state_ ? state_->options.directory : ""; }

  cache_counters counters() const {
    if (!state_) return {};
    const detail::cache_tally& now = state_->tally;
    return {now.memory_hits,      now.store_hits,
            now.misses,           now.store_faults,
            now.memory_evictions, now.disk_evictions,
            now.memory_bytes,     directory().empty() ? 0 : detail::bytes_used_in(directory())};
  }

 private:
  friend detail::access;
  std::shared_ptr<detail::cache_handle> state_;
};

JITWELD_END
