// What the copies of a cache share: memory over the folders and a store, with each value made once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/cache_options.hpp"
#include "jitweld/detail/base/at_exit.hpp"
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/store/disk.hpp"
#include "jitweld/detail/store/key_history.hpp"
#include "jitweld/detail/store/memory.hpp"
#include "jitweld/detail/work/in_flight.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

struct made_value {
  bytes content;
  bool may_keep = true;  // false if it depends on more than its key
};

struct lookup_options {
  std::optional<cancellation> cancel;
  record_ptr link;         // the one that asks
  bool is_counted = true;  // false for jitweld's own notes about a file or an input
};

class cache_state {
 public:
  using maker = function_ref<result<made_value>()>;

  // The child of a fork keeps its parent's entries, but not those that are pending, which nothing would finish.
  cache_state(cache_handle& handle, cache_state* before_fork)
      : memory_(handle.options.memory_bytes), tally_(handle.tally) {
    const cache_options& options = handle.options;
    for (const std::string& folder : options.read_only_directories)
      tiers_.push_back(std::make_shared<read_only_folder>(folder));
    if (!options.directory.empty())
      tiers_.push_back(std::make_shared<disk_store>(options.directory, options.disk_bytes, tally_));
    if (options.store) tiers_.push_back(options.store);
    handle.clear_memory = [](cache_handle& same) { same.state.get(same).clear_memory(); };
    if (before_fork != nullptr && before_fork->mutex_.try_lock()) memory_ = std::move(before_fork->memory_);
  }

  // The value for `key`. Of the threads that miss together one runs `make`, with no lock held; if it fails, the
  // next tries for itself, so that no failure is kept or shared.
  result<bytes> fetch(const cache_key& key, std::uint64_t digest, maker make, const lookup_options& how) {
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
      const result<made_value> value = load_or_make(hex(digest), key, make, how.is_counted);
      if (!value) return value.error();
      if (value->may_keep) shared = keep(digest, key, value->content);
      return value->content;
    });
  }

  key_history history;

 private:
  struct pending_entry {
    std::uint64_t digest;
    const cache_key* key;  // valid until it is done
    record_ptr link;
  };

  result<made_value> load_or_make(const std::string& name, const cache_key& key, maker make, bool is_counted) {
    const std::uint64_t one = is_counted ? 1 : 0;
    const auto save_in_first = [&](std::size_t count, std::string_view entry) {
      for (std::size_t i = 0; i < count; ++i) tally_.store_faults += tiers_[i]->save(name, entry) ? 0 : one;
    };
    for (std::size_t i = 0; i < tiers_.size(); ++i) {
      const std::optional<bytes> entry = tiers_[i]->load(name);
      if (!entry) continue;
      const std::optional<bytes> value = decode_entry(*entry, key);
      (value ? tally_.store_hits : tally_.store_faults) += one;
      if (!value) continue;
      save_in_first(i, entry->view());
      return made_value{compacted(*value)};
    }
    tally_.misses += one;
    result<made_value> value = make();
    if (value && value->may_keep && !tiers_.empty()) save_in_first(tiers_.size(), encode_entry(key, value->content));
    return value;
  }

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
  std::vector<std::shared_ptr<cache_store>> tiers_;  // in the order of the search
  cache_tally& tally_;
};

// The cache must be enabled.
inline cache_state& state_of(const cache& enabled) {
  cache_handle& handle = *access::state(enabled);
  return handle.state.get(handle);
}

}  // namespace detail
JITWELD_END
