// The loaded modules of a kernel cache, by context and key.
//
// A hit writes to no memory that another thread writes to: each thread has a shard, with its own map, and in it its own
// count of references to each module.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "jitweld/detail/base/at_exit.hpp"
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/work/in_flight.hpp"
#include "jitweld/run/shared_module.hpp"

JITWELD_BEGIN

struct kernel_cache_counters {
  std::uint64_t hits = 0;  // also those that waited for another thread's work
  std::uint64_t misses = 0;
  std::uint64_t failures = 0;  // among the misses
  std::uint64_t evictions = 0;
  std::uint64_t swaps = 0;  // of a quick module for its optimised one
  std::size_t modules = 0;  // in the cache now
};

namespace detail {

struct module_key {
  unsigned long long context_id = 0;
  std::string_view text;
  std::string_view options;  // their identity_of()

  friend bool operator==(const module_key& x, const module_key& y) {
    return x.context_id == y.context_id && x.text == y.text && x.options == y.options;
  }
  struct hash {
    std::size_t operator()(const module_key& key) const {
      const std::hash<std::string_view> hash_of;
      return hash_of(key.text) + key.context_id + (key.options.empty() ? 0 : 31 * hash_of(key.options));
    }
  };
};

class owned_key {
 public:
  explicit owned_key(const module_key& key) : context_id_(key.context_id), text_(key.text), options_(key.options) {}
  module_key view() const { return {context_id_, text_, options_}; }

 private:
  unsigned long long context_id_;
  std::string text_;
  std::string options_;
};

// Thread-safe. It calls nothing of the user's and releases no module while it holds a lock.
class module_table {
 public:
  explicit module_table(std::size_t capacity) : capacity_(capacity) {}

  // Only among the modules that this thread has met.
  std::shared_ptr<const loaded_module> find(const module_key& key) {
    shard& mine = shard_of_thread();
    const std::lock_guard<std::mutex> lock(mine.mutex);
    const auto found = mine.views.find(key);
    if (found == mine.views.end()) return nullptr;
    ++mine.hits;
    return use(mine, found->second);
  }

  // Among all the modules.
  std::shared_ptr<const loaded_module> find_for_thread(const module_key& key) {
    if (auto met = find(key)) return met;
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    ++tally_.hits;
    return view_for_thread(*found->second);
  }

  // For a caller that shares the work of another.
  void count_hit() {
    const std::lock_guard<std::mutex> lock(mutex_);
    ++tally_.hits;
  }

  // Of the threads that miss together one runs `make`, and the rest share its module or its error. If it was cancelled
  // or threw, the next one tries.
  result<shared_module> find_or_make(const module_key& key, const std::optional<cancellation>& cancel,
                                     function_ref<result<shared_module>()> make) {
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      if (const auto found = entries_.find(key); found != entries_.end()) {
        ++tally_.hits;
        return access::make<shared_module>(view_for_thread(*found->second));
      }
      auto other = making_.find([&key](const module_key& running) { return running == key; });
      if (!other) break;
      if (other->thread == std::this_thread::get_id())
        return fail(error_kind::bad_input, {"the kernel cache is asked for the key '", key.text,
                                            "' while it makes that key. Use another key."});
      const bool is_shared = making_.wait_for(*other, lock, [&] { return is_cancelled(cancel); }) && other->shared;
      if (is_shared && *other->shared) ++tally_.hits;
      lock.unlock();
      if (is_shared) return *other->shared;
      other = nullptr;  // it may hold the last reference to a module
      if (is_cancelled(cancel)) return cancelled_error();
      lock.lock();
    }
    ++tally_.misses;
    return making_.run(key, lock, [&](std::optional<result<shared_module>>& shared) {
      bool has_failed = true;
      const at_exit count_failure([&] {
        const std::lock_guard<std::mutex> relock(mutex_);
        if (has_failed) ++tally_.failures;
      });
      result<shared_module> module = make();
      has_failed = !module;
      if (module) insert(key, *module);
      if (module || module.error().kind() != error_kind::cancelled) shared = module;
      return module;
    });
  }

  bool holds(const module_key& key, const loaded_module* module) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = entries_.find(key);
    return found != entries_.end() && found->second->module.get() == module;
  }

  // Only if the key still has the module `old`.
  void swap(const module_key& key, const loaded_module* old, const shared_module& fresh) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end() || found->second->module.get() != old) return;
    const std::uint64_t last_use = found->second->last_use();
    remove(key);
    add(key, fresh, last_use);
    ++tally_.swaps;
  }

  // Releases the modules that were removed, which may wait for the GPU.
  void release_removed() {
    std::unique_lock<std::mutex> lock(mutex_);
    const std::vector<std::unique_ptr<entry>> removed = std::exchange(removed_, {});
    lock.unlock();
  }

  void clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    while (!entries_.empty()) remove(entries_.begin()->first);
  }

  kernel_cache_counters tally() {
    const std::lock_guard<std::mutex> lock(mutex_);
    kernel_cache_counters now = tally_;
    now.modules = entries_.size();
    for (shard& one : shards_) {
      const std::lock_guard<std::mutex> shard_lock(one.mutex);
      now.hits += one.hits;
    }
    return now;
  }

 private:
  static constexpr std::size_t cache_line = 64;
  // Each insertion begins an epoch, within which each thread counts its own uses.
  static constexpr std::uint64_t epoch_length = std::uint64_t{1} << 28;

  struct alignas(cache_line) view {
    std::shared_ptr<const loaded_module> module;
    std::atomic<std::uint64_t> last_use{0};
  };

  struct alignas(cache_line) shard {
    std::mutex mutex;  // taken after the table's
    std::unordered_map<module_key, std::shared_ptr<view>, module_key::hash> views;
    std::uint64_t clock = 0;
    std::uint64_t hits = 0;
  };

  struct entry {
    owned_key key;  // the keys of the maps view it
    std::shared_ptr<const loaded_module> module;
    std::uint64_t inserted;
    std::map<shard*, std::shared_ptr<view>> views = {};

    std::uint64_t last_use() const {
      std::uint64_t last = inserted;
      for (const auto& [owner, one] : views) last = std::max(last, one->last_use.load(std::memory_order_relaxed));
      return last;
    }
  };

  shard& shard_of_thread() {
    static std::atomic<std::size_t> threads{0};
    thread_local const std::size_t number = threads++;
    return shards_[number % shards_.size()];
  }

  std::shared_ptr<const loaded_module> use(shard& mine, const std::shared_ptr<view>& found) const {
    mine.clock = std::max(mine.clock, epoch_.load(std::memory_order_relaxed)) + 1;
    found->last_use.store(mine.clock, std::memory_order_relaxed);
    return {found, found->module.get()};
  }

  std::shared_ptr<const loaded_module> view_for_thread(entry& known) {
    shard& mine = shard_of_thread();
    const std::lock_guard<std::mutex> lock(mine.mutex);
    std::shared_ptr<view>& own = known.views[&mine];
    if (!own) own = std::make_shared<view>();
    if (!own->module) own->module = known.module;
    mine.views.emplace(known.key.view(), own);
    return use(mine, own);
  }

  void insert(const module_key& key, const shared_module& made) {
    const std::lock_guard<std::mutex> lock(mutex_);
    add(key, made, epoch_ += epoch_length);
    const auto by_use = [](const auto& x, const auto& y) { return x.second->last_use() < y.second->last_use(); };
    for (; entries_.size() > capacity_; ++tally_.evictions)
      remove(std::min_element(entries_.begin(), entries_.end(), by_use)->first);
  }

  // These two need the lock.
  void add(const module_key& key, const shared_module& module, std::uint64_t last_use) {
    auto fresh = std::make_unique<entry>(entry{owned_key(key), access::state(module), last_use});
    const module_key owned = fresh->key.view();
    entries_.emplace(owned, std::move(fresh));
  }

  void remove(module_key key) {
    const auto found = entries_.find(key);
    removed_.push_back(std::move(found->second));
    entries_.erase(found);
    for (const auto& [owner, one] : removed_.back()->views) {
      const std::lock_guard<std::mutex> lock(owner->mutex);
      owner->views.erase(key);
    }
  }

  std::array<shard, 64> shards_;
  alignas(cache_line) std::atomic<std::uint64_t> epoch_{0};
  const std::size_t capacity_;
  alignas(cache_line) std::mutex mutex_;
  std::unordered_map<module_key, std::unique_ptr<entry>, module_key::hash> entries_;
  in_flight<module_key, result<shared_module>> making_;  // each key views the text of its maker
  std::vector<std::unique_ptr<entry>> removed_;
  kernel_cache_counters tally_;  // but for the hits of the shards
};

}  // namespace detail

JITWELD_END
