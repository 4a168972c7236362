// Where a link's parallel work runs.
#pragma once

#include <functional>

#include "jitweld/core/config.hpp"

JITWELD_BEGIN

struct executor {
  // The most tasks of one link that run at once, the calling thread included. 0: the cores the process may use.
  unsigned jobs = 0;
  // Hands a task to the host's thread pool. Empty: jitweld starts threads and joins them before it returns.
  // The calling thread works too, so a pool that is busy, or runs the task late, delays nothing.
  std::function<void(std::function<void()>)> post = nullptr;
};

JITWELD_END
