// The run-time values of a linker.
#pragma once

#include <memory>
#include <optional>

#include "jitweld/api/cache.hpp"
#include "jitweld/api/event.hpp"
#include "jitweld/api/executor.hpp"
#include "jitweld/api/toolchain.hpp"

JITWELD_BEGIN

namespace detail {
class link_record;
}

// Each is a cheap handle that several linkers can share.
struct linker_config {
  jitweld::toolchain toolchain;
  jitweld::cache cache;
  jitweld::executor executor;
  event_sink events;
  std::optional<jitweld::scheduler> scheduler = std::nullopt;  // unset: the linker gets its own, of executor.jobs
  bool detailed_events = false;                                // also send cache_miss, stage_finished and link_finished
  std::shared_ptr<detail::link_record> record = nullptr;       // private to jitweld
};

namespace detail {
inline bool sends_details(const linker_config& config) { return config.detailed_events && config.events; }
}  // namespace detail

JITWELD_END
