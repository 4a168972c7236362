// Stopping a link.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "jitweld/api/core/error.hpp"

JITWELD_BEGIN

// Copies share one flag, which any thread may set. It is never cleared.
class cancellation {
 public:
  cancellation() = default;
  // Moving copies it, so that a value which was moved from stays whole.
  cancellation(const cancellation&) = default;
  cancellation& operator=(const cancellation&) = default;

  // It counts as set once either of the two is.
  cancellation(detail::access /*key*/, const std::pair<cancellation, cancellation>& either)
      : flag_(either.second.flag_), others_(std::make_shared<const std::pair<cancellation, cancellation>>(either)) {}

  void cancel() const { *flag_ = true; }
  bool cancelled() const { return *flag_ || (others_ && (others_->first.cancelled() || others_->second.cancelled())); }

 private:
  std::shared_ptr<std::atomic<bool>> flag_ = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<const std::pair<cancellation, cancellation>> others_;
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
