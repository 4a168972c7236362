// Making a program its own worker process.
#pragma once

#include "jitweld/detail/cuda/workers/worker_main.hpp"

JITWELD_BEGIN

// Call it first in main. In a process that jitweld started as a worker it serves the host, and never returns. In any
// other it returns at once, and linkers then start this same program when they want a worker.
inline void serve_if_worker(int argc, const char* const* argv) {
  if (argc == 3 && argv[1] == detail::worker_flag)
    detail::worker_main::run(detail::leading_number(argv[2]).value_or(0));
  detail::host_can_serve = true;
}

JITWELD_END
