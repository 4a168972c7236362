// Cleaning up at the end of a scope.
#pragma once

#include <utility>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

// Runs an action when it goes out of scope.
template <class Action>
class at_exit {
 public:
  explicit at_exit(Action action) : action_(std::move(action)) {}
  at_exit(const at_exit&) = delete;
  at_exit& operator=(const at_exit&) = delete;
  ~at_exit() { action_(); }

 private:
  Action action_;
};

}  // namespace detail

JITWELD_END
