// The cache of compiled pieces, compiled sources and whole links: memory over a store.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "jitweld/cache/disk_store.hpp"
#include "jitweld/cache/memory_store.hpp"
#include "jitweld/core/event.hpp"

JITWELD_BEGIN

struct cache_options {
  std::uint64_t memory_bytes = std::uint64_t{256} << 20;  // 0: nothing is kept in memory
  std::uint64_t disk_bytes = std::uint64_t{1} << 30;      // 0: nothing is kept on disk
  std::string directory;               // empty: JITWELD_CACHE_DIR, or else jitweld in the user's cache folder
  std::shared_ptr<cache_store> store;  // used in place of the directory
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
  std::uint64_t disk_bytes = 0;  // in the folder, by every process
};

namespace detail {

class cache_state {
 public:
  using maker = std::function<result<bytes>()>;

  // Tests clear `digest_mask` to make every key collide.
  explicit cache_state(const cache_options& options, std::uint64_t digest_mask = UINT64_MAX)
      : memory_(options.memory_bytes), store_(options.store), digest_mask_(digest_mask) {
    std::string folder = options.directory;
    if (folder.empty()) folder = os::environment_variable("JITWELD_CACHE_DIR");
    if (folder.empty() && !os::user_cache_directory().empty()) folder = os::user_cache_directory() + "/jitweld";
    if (store_ || folder.empty() || options.disk_bytes == 0) return;
    store_ = disk_ = std::make_shared<disk_store>(std::move(folder), options.disk_bytes);
  }

  // The value for `key`. Of the threads that miss together one runs `make`, with no lock held; if it fails, the
  // next tries for itself, so that no failure is kept or shared.
  result<bytes> fetch(const cache_key& key, const maker& make, const cancellation& cancel, bool counted = true) {
    const std::uint64_t digest = key.digest() & digest_mask_;
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      std::optional<bytes> value = memory_.find(digest, key);
      if (!value) {
        const std::shared_ptr<flight> other = flight_for(digest, key);
        if (!other) break;
        while (!other->landed && !cancel.cancelled()) landed_.wait_for(lock, std::chrono::milliseconds(20));
        if (!other->landed) return cancelled_error();
        value = other->value;
      }
      if (!value) continue;
      counters_.memory_hits += counted ? 1 : 0;
      return *value;
    }
    const auto mine = std::make_shared<flight>(flight{digest, &key, false, {}});
    flights_.push_back(mine);
    lock.unlock();
    const landing guard{*this, mine};

    cache_counters seen;
    result<bytes> value = load_or_make(hex(digest), key, make, seen);
    cache_key kept = key;
    for (bytes& part : kept.contents) part = part.owned();

    const std::lock_guard<std::mutex> relock(mutex_);
    if (counted) {
      counters_.store_hits += seen.store_hits;
      counters_.misses += seen.misses;
      counters_.store_faults += seen.store_faults;
    }
    if (value) {
      mine->value = *value;
      memory_.add(digest, std::move(kept), *value);
    }
    return value;
  }

  cache_counters counters() {
    std::unique_lock<std::mutex> lock(mutex_);
    cache_counters now = counters_;
    now.memory_evictions = memory_.evictions();
    now.memory_bytes = memory_.used();
    lock.unlock();
    now.disk_evictions = disk_ ? disk_->evictions() : 0;
    now.disk_bytes = disk_ ? disk_->used() : 0;
    return now;
  }

  std::string directory() const { return disk_ ? disk_->folder() : ""; }

 private:
  struct flight {
    std::uint64_t digest;
    const cache_key* key;  // valid until it has landed
    bool landed;
    std::optional<bytes> value;
  };

  // Wakes the waiters, also when `make` throws.
  struct landing {
    cache_state& cache;
    const std::shared_ptr<flight>& mine;
    ~landing() {
      const std::lock_guard<std::mutex> lock(cache.mutex_);
      mine->landed = true;
      cache.flights_.erase(std::find(cache.flights_.begin(), cache.flights_.end(), mine));
      cache.landed_.notify_all();
    }
  };

  std::shared_ptr<flight> flight_for(std::uint64_t digest, const cache_key& key) const {
    for (const std::shared_ptr<flight>& one : flights_) {
      if (one->digest == digest && *one->key == key) return one;
    }
    return nullptr;
  }

  result<bytes> load_or_make(const std::string& name, const cache_key& key, const maker& make, cache_counters& seen) {
    if (const std::optional<bytes> entry = store_ ? store_->load(name) : std::nullopt) {
      const std::optional<bytes> value = decode_entry(*entry, key);
      ++(value ? seen.store_hits : seen.store_faults);
      // A copy, so that memory does not hold the stored key as well.
      if (value) return bytes(value->view());
    }
    ++seen.misses;
    result<bytes> value = make();
    if (value && store_ && !store_->save(name, encode_entry(key, *value))) ++seen.store_faults;
    return value;
  }

  std::mutex mutex_;
  std::condition_variable landed_;
  std::vector<std::shared_ptr<flight>> flights_;
  memory_store memory_;
  cache_counters counters_;
  std::shared_ptr<cache_store> store_;
  std::shared_ptr<disk_store> disk_;
  std::uint64_t digest_mask_;
};

inline bool is_switched_on(const char* variable) {
  const std::string value = os::environment_variable(variable);
  return !is_listed({"", "0", "off", "OFF", "false", "no"}, value);
}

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
      state_ = std::make_shared<detail::cache_state>(options);
  }
  cache(detail::access /*key*/, std::shared_ptr<detail::cache_state> state) : state_(std::move(state)) {}

  static cache none() { return detail::access::make<cache>(std::shared_ptr<detail::cache_state>()); }

  bool enabled() const { return state_ != nullptr; }
  // Empty when nothing is kept on disk.
  std::string directory() const { return state_ ? state_->directory() : ""; }
  cache_counters counters() const { return state_ ? state_->counters() : cache_counters{}; }

 private:
  friend detail::access;
  std::shared_ptr<detail::cache_state> state_;
};

JITWELD_END
