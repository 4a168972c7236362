// Making a program its own worker process.
#pragma once

#include "jitweld/detail/cuda/workers/worker_main.hpp"
#include "jitweld/utility/declarations.hpp"

JITWELD_BEGIN

inline void serve_if_worker(int argc, const char* const* argv) {
  if (argc == 3 && argv[1] == detail::worker_flag)
    detail::worker_main::run(detail::leading_number(argv[2]).value_or(0));
  detail::host_can_serve = true;
}

JITWELD_END
