// The claims that a process holds on keys, and the thread that keeps them from expiring.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/core/cache_store.hpp"
#include "jitweld/detail/os/platform.hpp"
#include "jitweld/detail/work/link_record.hpp"

JITWELD_BEGIN
namespace detail {

// How long a process that is stopped can delay the others.
inline constexpr std::chrono::milliseconds claim_lease{2000};

struct claim {
  cache_store* store;
  std::string name;
  record_ptr link;
};

// Its thread runs only while a claim is held. Thread-safe.
class claim_renewer {
 public:
  using place = std::list<claim>::const_iterator;

  claim_renewer() = default;
  claim_renewer(const claim_renewer&) = delete;
  claim_renewer& operator=(const claim_renewer&) = delete;
  ~claim_renewer() {
    if (thread_) os::join_thread(*thread_);
  }

  // If no thread can be started, the claim expires early.
  place add(claim granted) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!is_running_) {
      if (thread_) os::join_thread(*thread_);
      is_running_ = os::start_thread(renew_, thread_.emplace());
      if (!is_running_) thread_.reset();
    }
    return held_.insert(held_.end(), std::move(granted));
  }

  void remove(place held) {
    const std::lock_guard<std::mutex> lock(mutex_);
    held_.erase(held);
    if (held_.empty()) emptied_.notify_all();
  }

 private:
  void renew_while_held() {
    std::unique_lock<std::mutex> lock(mutex_);
    while (!emptied_.wait_for(lock, claim_lease / 4, [this] { return held_.empty(); })) {
      // A link that is in its event sink may be waiting for another process, so its claims are left to expire.
      std::vector<claim> due;
      for (const claim& held : held_) {
        if (!held.link || !held.link->events.is_in_sink()) due.push_back({held.store, held.name, nullptr});
      }
      lock.unlock();
      for (const claim& held : due) held.store->renew_claim(held.name, claim_lease);
      lock.lock();
    }
    is_running_ = false;
  }

  std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<claim> held_;
  std::function<void()> renew_ = [this] { renew_while_held(); };
  std::optional<os::thread_handle> thread_;
  bool is_running_ = false;
};

// Renews a claim that was granted, and releases it when destroyed.
class held_claim {
 public:
  held_claim(claim_renewer& renewer, claim granted) : renewer_(renewer), place_(renewer.add(std::move(granted))) {}
  held_claim(const held_claim&) = delete;
  held_claim& operator=(const held_claim&) = delete;
  ~held_claim() {
    place_->store->release_claim(place_->name);
    renewer_.remove(place_);
  }

 private:
  claim_renewer& renewer_;
  claim_renewer::place place_;
};

}  // namespace detail

JITWELD_END
