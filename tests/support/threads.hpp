// Running a test's tasks on several threads.
#pragma once

#include "jitweld/detail/work/scheduler.hpp"

namespace test {

inline jitweld::result<void> run_in_parallel(const jitweld::executor& workers, std::size_t count,
                                             jitweld::detail::task_group::task task) {
  return jitweld::detail::parallel_for({{}, jitweld::cache::none(), workers, nullptr}, count, task);
}

}  // namespace test
