// Watching and stopping a link.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "jitweld/api/error.hpp"

JITWELD_BEGIN

enum class event_kind : unsigned char {
  compile_started,  // something was not cached, so this link will take a while; at most once a link
  progress,         // `done` of `total` pieces are ready
  cache_hit,        // a piece, a CUDA source or the whole link came from the cache
};

struct event {
  event_kind kind = event_kind::progress;
  std::string_view subject;  // the name of the input or of the link; valid during the call
  std::size_t done = 0;
  std::size_t total = 0;
};

// Called from any thread of a link, one call at a time for each link. An exception ends the link, and reaches its
// caller.
using event_sink = std::function<void(const event&)>;

// Copies share one flag, which any thread may set. It is never cleared.
class cancellation {
 public:
  cancellation() = default;
  // Moving copies it, so that a value which was moved from stays whole.
  cancellation(const cancellation&) = default;
  cancellation& operator=(const cancellation&) = default;

  void cancel() const { *flag_ = true; }
  bool cancelled() const { return *flag_; }

 private:
  std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
};

namespace detail {

// How often a thread that waits looks at its cancellation.
inline constexpr std::chrono::milliseconds cancellation_poll{20};

inline bool is_cancelled(const std::optional<cancellation>& cancel) { return cancel && cancel->cancelled(); }

inline error cancelled_error() {
  return {error_kind::cancelled, "the link was cancelled. To resume, link again with a new cancellation."};
}

}  // namespace detail

JITWELD_END
