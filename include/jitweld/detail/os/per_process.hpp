// State that the child of a fork does not share with threads that no longer exist in it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "jitweld/detail/os/system.hpp"

JITWELD_BEGIN
namespace detail {

// Makes a State at its first use in each process, as State(arguments..., before_fork). That is null, or else the
// parent's state, whose locks may be held for ever; it is never destroyed. Thread-safe.
template <class State>
class per_process {
 public:
  per_process() = default;
  per_process(const per_process&) = delete;
  per_process& operator=(const per_process&) = delete;
  ~per_process() {
    const holder* last = current_.load();
    if (last != nullptr && last->process == os::process_id()) delete last;
  }

  template <class... Arguments>
  State& get(Arguments&&... arguments) const {
    const std::uint64_t process = os::process_id();
    holder* known = current_.load();
    if (known != nullptr && known->process == process) return *known->state;
    auto fresh = std::make_unique<holder>(
        holder{process, std::make_shared<State>(arguments..., known == nullptr ? nullptr : known->state.get()), known});
    return *(current_.compare_exchange_strong(known, fresh.get()) ? fresh.release() : known)->state;
  }

 private:
  struct holder {
    std::uint64_t process;
    std::shared_ptr<State> state;
    const holder* before_fork;  // stays reachable, for leak checkers
  };

  mutable std::atomic<holder*> current_{nullptr};
};

}  // namespace detail

JITWELD_END
