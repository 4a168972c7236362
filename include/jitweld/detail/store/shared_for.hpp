// Running cached steps in parallel, so that processes which have the same steps divide them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/store/cached.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

// As parallel_for, with the same error. A task hands the round to its cached step, and passes on that step's error.
// It runs again if the step was deferred: first comes all the work that nobody has claimed, and then the waiting.
inline result<void> shared_for(const linker_config& config, std::size_t count,
                               function_ref<result<void>(std::size_t, work_round*)> task) {
  if (count < 2 || !config.cache.enabled())
    return parallel_for(config, count, [&](std::size_t index) { return task(index, nullptr); });

  std::vector<std::size_t> pending(count);
  std::iota(pending.begin(), pending.end(), 0);
  work_round round;
  result<void> outcome;
  while (!pending.empty()) {
    std::vector<result<void>> ends(pending.size());
    const result<void> ran = parallel_for(config, pending.size(), [&](std::size_t turn) {
      ends[turn] = task(pending[turn], &round);
      return !ends[turn] && is_deferred(ends[turn].error()) ? result<void>() : ends[turn];
    });
    // Those before a failure go on, and so a later failure is of an earlier task.
    if (!ran) outcome = ran;
    std::vector<std::size_t> deferred;
    for (std::size_t turn = 0; turn < ends.size(); ++turn) {
      if (ends[turn]) continue;
      if (!is_deferred(ends[turn].error())) break;
      deferred.push_back(pending[turn]);
    }
    pending = std::move(deferred);
    round.begin_next(
        [&config](const std::vector<std::string>& names) { return state_of(config.cache).tiers.load_many(names); });
  }
  return outcome;
}

}  // namespace detail

JITWELD_END
