// What the copies of a cache share: memory over the folders and a store, with each value made once.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "jitweld/api/core/cache_options.hpp"
#include "jitweld/detail/store/key_history.hpp"
#include "jitweld/detail/store/memory.hpp"
#include "jitweld/detail/store/tiers.hpp"
#include "jitweld/detail/work/in_flight.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

class cache_state {
 public:
  // The child of a fork keeps its parent's entries, but not those that are pending, which nothing would finish.
  cache_state(cache_handle& handle, cache_state* before_fork)
      : tiers(handle.options, handle.tally), memory_(handle.options.memory_bytes), tally_(handle.tally) {
    handle.clear_memory = [](cache_handle& same) { same.state.get(same).clear_memory(); };
    if (before_fork != nullptr && before_fork->mutex_.try_lock()) memory_ = std::move(before_fork->memory_);
  }

  // The value for `key`. Of the threads that miss together one runs `make`, with no lock held; if it fails, the
  // next tries for itself, so that no failure is kept or shared.
  result<bytes> fetch(const cache_key& key, std::uint64_t digest, value_maker make, const lookup_options& how) {
    std::unique_lock<std::mutex> lock(mutex_);
    std::optional<bytes> known = memory_.find(digest, key);
    const auto is_this_key = [&](const pending_entry& entry) { return entry.digest == digest && *entry.key == key; };
    while (!known) {
      const auto other = pending_.find(is_this_key);
      if (!other) break;
      // A link that is in its event sink may be waiting for this very one.
      const record_ptr& maker_link = other->task.link;
      const auto gives_up = [&] { return is_cancelled(how.cancel) || (maker_link && maker_link->events.is_in_sink()); };
      if (!pending_.wait_for(*other, lock, gives_up)) break;
      known = other->shared;
    }
    if (known) {
      tally_.memory_hits += how.is_counted ? 1 : 0;
      return *known;
    }
    if (is_cancelled(how.cancel)) return cancelled_error();

    return pending_.run({digest, &key, how.link}, lock, [&](std::optional<bytes>& shared) -> result<bytes> {
      const result<made_value> value = tiers.load_or_make(hex(digest), key, make, how);
      if (!value) return value.error();
      if (value->may_keep) shared = keep(digest, key, value->content);
      return value->content;
    });
  }

  cache_tiers tiers;
  key_history history;

 private:
  struct pending_entry {
    std::uint64_t digest;
    const cache_key* key;  // valid until it is done
    record_ptr link;
  };

  void clear_memory() {
    const std::lock_guard<std::mutex> lock(mutex_);
    memory_.clear();
    tally_.memory_bytes = 0;
  }

  // Returns the copy that it holds.
  bytes keep(std::uint64_t digest, cache_key key, const bytes& value) {
    for (key_part& part : key.contents) part.content = compacted(part.content);
    bytes kept = compacted(value);
    const std::lock_guard<std::mutex> lock(mutex_);
    tally_.memory_evictions += memory_.add(digest, std::move(key), kept);
    tally_.memory_bytes = memory_.used();
    return kept;
  }

  std::mutex mutex_;
  in_flight<pending_entry, bytes> pending_;
  memory_store memory_;
  cache_tally& tally_;
};

// The cache must be enabled.
inline cache_state& state_of(const cache& enabled) {
  cache_handle& handle = *access::state(enabled);
  return handle.state.get(handle);
}

}  // namespace detail
JITWELD_END
