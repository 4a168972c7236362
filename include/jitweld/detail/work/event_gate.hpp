// Passing the events of one link to the user's sink.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "jitweld/api/event.hpp"
#include "jitweld/detail/base/at_exit.hpp"

JITWELD_BEGIN
namespace detail {

// Events come one at a time, and compile_started comes once. Thread-safe.
class event_gate {
 public:
  explicit event_gate(event_sink sink) : sink_(std::move(sink)) {}

  void send(const event& news) {
    if (!sink_) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (news.kind == event_kind::compile_started && std::exchange(has_started_, true)) return;
    is_in_sink_ = true;
    const at_exit leave([this] { is_in_sink_ = false; });
    sink_(news);
  }

  // The sink is the user's code, and may be waiting for another link. That link must then not wait for this one.
  bool is_in_sink() const { return is_in_sink_; }

 private:
  const event_sink sink_;
  std::mutex mutex_;
  bool has_started_ = false;
  std::atomic<bool> is_in_sink_{false};
};

}  // namespace detail

JITWELD_END
