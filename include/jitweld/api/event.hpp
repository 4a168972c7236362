// Watching a link.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "jitweld/api/core/cancellation.hpp"
#include "jitweld/api/core/error.hpp"
#include "jitweld/api/link_plan.hpp"

JITWELD_BEGIN

enum class event_kind : unsigned char {
  compile_started,  // something was not cached, so this link will take a while; at most once a link
  progress,         // `done` of `total` pieces are ready
  cache_hit,        // a piece, a CUDA source or the whole link came from the cache
  // These come only if linker_config::detailed_events is set.
  cache_miss,      // a piece, a CUDA source or the whole link has to be made; `reason` says why
  stage_finished,  // `stage` took `duration`
  link_finished,  // the last event of a link, which took `duration`; `reason` is the message of its error, if it failed
};

struct event {
  event_kind kind = event_kind::progress;
  std::string_view subject;  // the name of the input or of the link; valid during the call
  std::size_t done = 0;
  std::size_t total = 0;
  link_step stage = link_step::validate;
  std::chrono::nanoseconds duration{0};
  std::string_view reason = {};  // valid during the call
};

// Called from any thread of a link, one call at a time for each link. An exception ends the link, and reaches its
// caller.
using event_sink = std::function<void(const event&)>;

JITWELD_END
