// The cache of compiled pieces, compiled sources and whole links.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/cache_options.hpp"
#include "jitweld/detail/os/cache_folder.hpp"
#include "jitweld/detail/os/per_process.hpp"
#include "jitweld/detail/os/stored_headers_folder.hpp"

JITWELD_BEGIN

namespace detail {

inline bool is_switched_on(const char* variable) {
  const std::string value = os::environment_variable(variable);
  return !is_listed({"", "0", "off", "OFF", "false", "no"}, value);
}

// As in 2GB or 500 MiB.
inline std::optional<std::uint64_t> size_in_bytes(std::string_view text) {
  const std::optional<std::uint64_t> count = leading_number(text);
  const std::string unit =
      lower_case(std::string(trim(text.substr(std::min(text.find_first_not_of("0123456789"), text.size())))));
  if (!count || is_listed({"", "b"}, unit)) return count;
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  if (power == npos || !is_listed({"", "b", "ib"}, unit.substr(1))) return std::nullopt;
  const std::size_t shift = 10 * (power + 1);
  return *count > UINT64_MAX >> shift ? UINT64_MAX : *count << shift;
}

class cache_state;
struct cache_handle;

// The counters, which any thread may raise.
struct cache_tally {
  std::atomic<std::uint64_t> memory_hits{0};
  std::atomic<std::uint64_t> store_hits{0};
  std::atomic<std::uint64_t> misses{0};
  std::atomic<std::uint64_t> store_faults{0};
  std::atomic<std::uint64_t> memory_evictions{0};
  std::atomic<std::uint64_t> disk_evictions{0};
  std::atomic<std::uint64_t> memory_bytes{0};
  std::atomic<int> save_fault{0};  // the errno value of the last write to the directory
};

struct cache_handle {
  explicit cache_handle(cache_options given) : options(std::move(given)) {
    std::string& folder = options.directory;
    if (folder.empty()) folder = os::environment_variable("JITWELD_CACHE_DIR");
    if (folder.empty() && !os::user_cache_directory().empty()) folder = os::user_cache_directory() + "/jitweld";
    if ((options.store && !options.store_follows_directory) || options.disk_bytes == 0) folder.clear();
    if (const std::string size = os::environment_variable("JITWELD_PRECOMPILED_SIZE");
        options.precompiled_bytes == 0 && !size.empty()) {
      options.precompiled_bytes = size_in_bytes(size).value_or(0);
      if (!size_in_bytes(size))
        size_fault = cat(
            {"precompiled headers are not stored, as JITWELD_PRECOMPILED_SIZE is '", size, "'. Write it as in 2GB"});
    }
    if (!options.read_only_directories.empty()) return;
    const std::string list = os::environment_variable("JITWELD_CACHE_READ_ONLY");
    for (const std::string_view one : split(list, os::path_list_separator))
      options.read_only_directories.emplace_back(one);
  }

  cache_options options;  // its directory is empty if nothing is kept on disk
  std::string size_fault;
  cache_tally tally;
  per_process<cache_state> state;
  std::atomic<void (*)(cache_handle&)> clear_memory{nullptr};  // set with the state, whose code is in the engine
};

}  // namespace detail

// Copies share one cache. Thread-safe. Making one reads the environment and touches no file.
class cache {
 public:
  cache() : cache(cache_options{}) {}

  // JITWELD_CACHE_DISABLE turns any cache off; CUDA_CACHE_DISABLE one that names no directory or store.
  explicit cache(const cache_options& options) {
    const bool is_named = options.store || !options.directory.empty() || !options.read_only_directories.empty();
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
    return {now.memory_hits,
            now.store_hits,
            now.misses,
            now.store_faults,
            now.memory_evictions,
            now.disk_evictions,
            now.memory_bytes,
            directory().empty() ? 0 : detail::bytes_used_in(directory()),
            directory().empty() ? 0 : bytes_of(detail::stored_headers_in(directory()))};
  }

  // A sentence for each folder that is not used, or cannot be written, with the cause and the remedy.
  std::vector<std::string> unused_folders() const {
    if (!state_) return {};
    std::vector<std::string> faults = detail::folder_faults(state_->options, state_->tally.save_fault);
    detail::add_if(faults, !state_->size_fault.empty(), state_->size_fault);
    return faults;
  }

  // Removes the least recently used entries of the directory, until it holds at most this much. Precompiled headers go
  // first.
  result<void> prune(std::uint64_t most_bytes) const {
    if (directory().empty()) return {};
    const std::uint64_t for_headers = most_bytes - std::min(most_bytes, detail::bytes_used_in(directory()));
    state_->tally.disk_evictions += detail::prune_stored_headers(directory(), for_headers);
    const detail::pruning done = detail::prune_folder(directory(), most_bytes, 0);
    state_->tally.disk_evictions += done.removed;
    if (done.stuck.empty()) return {};
    return detail::fail(error_kind::bad_option,
                        {done.stuck, " cannot be removed. Check the permissions of its folder."});
  }

  // Empties the memory and the directory. The read-only folders and a store stay as they are.
  result<void> clear() const {
    if (const auto clear_memory = state_ ? state_->clear_memory.load() : nullptr) clear_memory(*state_);
    return prune(0);
  }

 private:
  friend detail::access;
  std::shared_ptr<detail::cache_handle> state_;
};

JITWELD_END
