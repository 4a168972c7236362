// What the copies of a cache share: memory over a store, with each value made once.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/cache/cache_options.hpp"
#include "jitweld/cache/disk_store.hpp"
#include "jitweld/cache/memory_store.hpp"

JITWELD_BEGIN
namespace detail {

struct made_value {
  bytes content;
  bool may_keep = true;  // false if it depends on more than its key
};

class cache_state {
 public:
  using maker = function_ref<result<made_value>()>;

  // Tests clear `digest_mask` to make every key collide.
  explicit cache_state(const cache_options& options, std::uint64_t digest_mask = UINT64_MAX)
      : memory_(options.memory_bytes), given_(options.store), digest_mask_(digest_mask) {
    std::string folder = options.directory;
    if (folder.empty()) folder = os::environment_variable("JITWELD_CACHE_DIR");
    if (folder.empty() && !os::user_cache_directory().empty()) folder = os::user_cache_directory() + "/jitweld";
    if (given_ || folder.empty() || options.disk_bytes == 0) return;
    disk_ = shared<disk_store>(new disk_store(std::move(folder), options.disk_bytes));
  }

  // The value for `key`. Of the threads that miss together one runs `make`, with no lock held; if it fails, the
  // next tries for itself, so that no failure is kept or shared.
  result<bytes> fetch(const cache_key& key, maker make, const std::optional<cancellation>& cancel,
                      bool counted = true) {
    const std::uint64_t digest = key.digest() & digest_mask_;
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      std::optional<bytes> value = memory_.find(digest, key);
      if (!value) {
        const shared<flight> other = flight_for(digest, key);
        if (!other) break;
        while (!other->landed && !is_cancelled(cancel)) landed_.wait_for(lock, std::chrono::milliseconds(20));
        if (!other->landed) return cancelled_error();
        value = other->value;
      }
      if (!value) continue;
      counters_.memory_hits += counted ? 1 : 0;
      return *value;
    }
    const shared<flight> mine(new flight{digest, &key, false, {}});
    flights_.push_back(mine);
    lock.unlock();
    const landing guard{*this, mine};

    cache_counters seen;
    const result<made_value> value = load_or_make(hex(digest), key, make, seen);
    cache_key kept = key;
    for (bytes& part : kept.contents) part = part.owned();

    const std::lock_guard<std::mutex> relock(mutex_);
    if (counted) {
      counters_.store_hits += seen.store_hits;
      counters_.misses += seen.misses;
      counters_.store_faults += seen.store_faults;
    }
    if (!value) return value.error();
    if (value->may_keep) {
      mine->value = value->content;
      memory_.add(digest, std::move(kept), value->content);
    }
    return value->content;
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
    const shared<flight>& mine;
    ~landing() {
      const std::lock_guard<std::mutex> lock(cache.mutex_);
      mine->landed = true;
      const shared<flight> last = cache.flights_.pop_back();
      for (shared<flight>& one : cache.flights_) {
        if (one.get() == mine.get()) one = last;
      }
      cache.landed_.notify_all();
    }
  };

  shared<flight> flight_for(std::uint64_t digest, const cache_key& key) const {
    for (const shared<flight>& one : flights_) {
      if (one->digest == digest && *one->key == key) return one;
    }
    return nullptr;
  }

  result<made_value> load_or_make(const std::string& name, const cache_key& key, maker make, cache_counters& seen) {
    cache_store* const store = given_ ? given_.get() : disk_.get();
    if (const std::optional<bytes> entry = store != nullptr ? store->load(name) : std::nullopt) {
      const std::optional<bytes> value = decode_entry(*entry, key);
      ++(value ? seen.store_hits : seen.store_faults);
      // A copy, so that memory does not hold the stored key as well.
      if (value) return made_value{value->view()};
    }
    ++seen.misses;
    result<made_value> value = make();
    if (value && value->may_keep && store != nullptr && !store->save(name, encode_entry(key, value->content)))
      ++seen.store_faults;
    return value;
  }

  std::mutex mutex_;
  std::condition_variable landed_;
  vector<shared<flight>> flights_;
  memory_store memory_;
  cache_counters counters_;
  std::shared_ptr<cache_store> given_;
  shared<disk_store> disk_;  // null if a store was given
  std::uint64_t digest_mask_;
};

}  // namespace detail
JITWELD_END
