// One background task for several callers, each of which can cancel its own wait.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "jitweld/api/pending.hpp"

JITWELD_BEGIN
namespace detail {

// The work is cancelled when every caller has cancelled. Thread-safe.
template <class T>
class shared_task final : public awaitable<T> {
 public:
  explicit shared_task(std::shared_ptr<task_of<T>> task) : task_(std::move(task)) {}

  // For one more caller. Null if the work has ended or was cancelled.
  std::shared_ptr<shared_task> join() const {
    if (task_->is_done()) return nullptr;
    std::size_t count = callers_->load();
    while (count != 0 && !callers_->compare_exchange_weak(count, count + 1)) {
    }
    if (count == 0) return nullptr;
    auto next = std::make_shared<shared_task>(task_);
    next->callers_ = callers_;
    return next;
  }

  bool ready() override { return has_left_ || task_->is_done(); }

  result<T> outcome() override {
    if (!has_left_) task_->wait_until([this] { return has_left_.load(); });
    return has_left_ ? result<T>(cancelled_error()) : task_->outcome();
  }

  void give_up() override {
    if (task_->is_done() || has_cancelled_.exchange(true)) return;
    if (--*callers_ == 0) {
      task_->cancel();
    } else {
      has_left_ = true;
    }
  }

 private:
  const std::shared_ptr<task_of<T>> task_;
  std::shared_ptr<std::atomic<std::size_t>> callers_ = std::make_shared<std::atomic<std::size_t>>(1);
  std::atomic<bool> has_cancelled_{false};
  std::atomic<bool> has_left_{false};  // while the work goes on for others
};

}  // namespace detail

JITWELD_END
