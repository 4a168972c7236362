// Callbacks that travel with device code and run when it is loaded.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "jitweld/api/core/result.hpp"

JITWELD_BEGIN

class loaded_module;

// Runs once after each load, with the module's context current. An error undoes the load.
using setup_hook = std::function<result<void>(const loaded_module&)>;
// Runs just before unloading. Must not throw.
using teardown_hook = std::function<void(const loaded_module&)>;

namespace detail {

struct hook_pair {
  setup_hook setup;
  teardown_hook teardown;
};

struct bound_hooks {
  std::shared_ptr<const hook_pair> hooks;
  std::string input;
  std::string runtime_library;  // the one that holds the input; empty if none does
};

}  // namespace detail

JITWELD_END
