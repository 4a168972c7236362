// Work that runs in the background.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <utility>

#include "jitweld/api/core/result.hpp"
#include "jitweld/api/event.hpp"
#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

namespace detail {

// Whichever thread claims a task first runs it, so a queue that is full or a pool that is late delays no waiter.
struct task_ticket {
  std::atomic<bool> is_claimed{false};
  std::function<void()> run;  // valid only for the thread that claims it

  void run_if_unclaimed() {
    if (!is_claimed.exchange(true)) run();
  }
};

// Thread-safe.
class background_task {
 public:
  background_task() = default;
  background_task(const background_task&) = delete;
  background_task& operator=(const background_task&) = delete;
  virtual ~background_task() = default;

  void cancel() const {
    stop.cancel();
    ticket->run_if_unclaimed();
  }

  void wait() {
    ticket->run_if_unclaimed();
    std::unique_lock<std::mutex> lock(mutex_);
    finished_.wait(lock, [this] { return is_done_; });
  }

  // It returns sooner if `gives_up` holds, unless this thread has to do the work.
  template <class Predicate>
  void wait_until(const Predicate& gives_up) {
    ticket->run_if_unclaimed();
    std::unique_lock<std::mutex> lock(mutex_);
    while (!is_done_ && !gives_up()) finished_.wait_for(lock, cancellation_poll);
  }

  // In place of `delete`, for a thread that the running work waits for.
  void delete_when_done() {
    stop.cancel();
    const std::lock_guard<std::mutex> lock(mutex_);
    is_orphan_ = true;
  }

  bool is_done() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return is_done_;
  }

  const cancellation stop{};
  const std::shared_ptr<task_ticket> ticket = std::make_shared<task_ticket>();

 protected:
  // The last that its thread touches of the task.
  void finish() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_done_ = true;
    finished_.notify_all();
    const bool is_orphan = is_orphan_;
    lock.unlock();
    if (is_orphan) delete this;
  }

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_done_ = false;
  bool is_orphan_ = false;
};

// What a pending<T> refers to.
template <class T>
class awaitable {
 public:
  awaitable() = default;
  awaitable(const awaitable&) = delete;
  awaitable& operator=(const awaitable&) = delete;
  virtual ~awaitable() = default;

  virtual bool ready() = 0;
  virtual result<T> outcome() = 0;  // it waits
  virtual void give_up() = 0;
};

// Destroying it cancels the work and waits for it, so that none outlives what it borrows.
template <class T>
class task_of final : public background_task, public awaitable<T> {
 public:
  explicit task_of(std::function<result<T>(const cancellation&)> work) : work_(std::move(work)) {
    ticket->run = [this] {
      task_();
      work_ = nullptr;
      finish();
    };
  }
  ~task_of() override {
    cancel();
    wait();
  }

  bool ready() override { return is_done(); }
  result<T> outcome() override {
    wait();
    return outcome_.get();
  }
  void give_up() override { cancel(); }

 private:
  std::function<result<T>(const cancellation&)> work_;
  std::packaged_task<result<T>()> task_{[this] { return stop.cancelled() ? cancelled_error() : work_(stop); }};
  const std::shared_future<result<T>> outcome_ = task_.get_future().share();
};

}  // namespace detail

// A result that is being made. Copies share it. Thread-safe.
template <class T>
class pending {
 public:
  pending(detail::access /*key*/, std::shared_ptr<detail::awaitable<T>> task) : task_(std::move(task)) {}
  // Moving copies it, so that a value which was moved from stays whole.
  pending(const pending&) = default;
  pending& operator=(const pending&) = default;

  // Whether wait() would return at once.
  bool ready() const { return task_->ready(); }

  // If the work has not begun, the calling thread does it. An exception of the work reaches every caller.
  result<T> wait() const { return task_->outcome(); }

  // It does not wait. Work that ends first keeps its result.
  void cancel() const { task_->give_up(); }

 private:
  std::shared_ptr<detail::awaitable<T>> task_;
};

namespace detail {

template <class T>
pending<T> finished(const result<T>& outcome) {
  auto task = std::make_shared<task_of<T>>([&outcome](const cancellation&) { return outcome; });
  task->wait();
  return access::make<pending<T>>(std::move(task));
}

}  // namespace detail

JITWELD_END
