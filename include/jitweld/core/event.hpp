// Watching and stopping a link.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "jitweld/core/error.hpp"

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

// Called from any thread of a link, one call at a time for each link. Must not throw.
using event_sink = std::function<void(const event&)>;

// Copies share one flag, which any thread may set. It is never cleared.
class cancellation {
 public:
  void cancel() const { *flag_ = true; }
  bool cancelled() const { return *flag_; }

 private:
  detail::shared<std::atomic<bool>> flag_{new std::atomic<bool>(false)};
};

namespace detail {

inline bool is_cancelled(const std::optional<cancellation>& cancel) { return cancel && cancel->cancelled(); }

inline error cancelled_error() {
  return {error_kind::cancelled, "the link was cancelled. To resume, link again with a new cancellation."};
}

}  // namespace detail

JITWELD_END
