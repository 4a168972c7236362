// Computing a value once for each key: of the threads that want it together, one works and the others wait.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "jitweld/api/event.hpp"
#include "jitweld/detail/base/at_exit.hpp"

JITWELD_BEGIN
namespace detail {

// It is guarded by its owner's mutex, which every member needs locked. `Task` says what is being computed.
template <class Task, class Value>
class in_flight {
 public:
  struct flight {
    Task task;
    std::thread::id thread = std::this_thread::get_id();
    bool is_done = false;
    std::optional<Value> shared = std::nullopt;  // for those that waited; unset if each is to try for itself
  };
  using flight_ptr = std::shared_ptr<const flight>;

  // Null if no thread is at such a task.
  template <class Predicate>
  flight_ptr find(const Predicate& is_wanted) const {
    for (const std::shared_ptr<flight>& running : flights_) {
      if (is_wanted(running->task)) return running;
    }
    return nullptr;
  }

  // False if it gave up first.
  template <class Predicate>
  bool wait_for(const flight& other, std::unique_lock<std::mutex>& lock, const Predicate& gives_up) {
    while (!landed_.wait_for(lock, cancellation_poll, [&other] { return other.is_done; })) {
      if (gives_up()) return false;
    }
    return true;
  }

  // Unlocks, and returns work(shared). The waiters wake when that has returned or thrown.
  template <class Work>
  auto run(Task task, std::unique_lock<std::mutex>& lock, const Work& work) {
    const auto own = std::make_shared<flight>(flight{std::move(task)});
    const auto place = flights_.insert(flights_.end(), own);
    lock.unlock();
    const at_exit wake_waiters([&] {
      const std::lock_guard<std::mutex> relock(*lock.mutex());
      own->is_done = true;
      flights_.erase(place);
      landed_.notify_all();
    });
    return work(own->shared);
  }

 private:
  std::list<std::shared_ptr<flight>> flights_;
  std::condition_variable landed_;
};

}  // namespace detail

JITWELD_END
