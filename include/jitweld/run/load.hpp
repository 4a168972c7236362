// Loading an image into the current context.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "jitweld/detail/cuda/search/driver.hpp"
#include "jitweld/run/image_symbols.hpp"
#include "jitweld/run/loaded_module.hpp"

JITWELD_BEGIN

namespace detail {

// On a failure the module is destroyed, which undoes the hooks before the one that failed.
inline result<loaded_module> set_up(module_state state) {
  loaded_module loaded = access::make<loaded_module>(std::move(state));
  module_state& module = *access::state(loaded);
  module.runs_hooks = true;
  for (const bound_hooks& bound : access::state(loaded.image())->hooks) {
    if (const result<void> done = bound.hooks->setup ? bound.hooks->setup(loaded) : result<void>(); !done) {
      return reworded(done.error(), done.error().kind(),
                      {"the setup hook of ", bound.input, " failed: ", done.error().message()});
    }
    ++module.hooks_run;
  }
  module.runs_hooks = false;
  return loaded;
}

inline result<module_state> module_for(const linked_image& image, const toolchain& tools) {
  const result<driver_api> driver = open_driver(tools);
  if (!driver) return driver.error();
  const result<driver_module_api> api = open_driver<driver_module_api>(tools);
  if (!api) return api.error();
  const result<std::shared_ptr<const image_symbols>> symbols = symbols_of(image);
  if (!symbols) return symbols.error();
  module_state state{
      {*driver, open_driver<driver_launch_api>(tools), open_driver<driver_green_api>(tools)}, image, *api, *symbols};
  state.adopt_current();
  return state;
}

}  // namespace detail

// Loads into the current context, and runs the setup hooks in order.
inline result<loaded_module> load(const linked_image& image, const toolchain& tools = {}) {
  result<detail::module_state> state = detail::module_for(image, tools);
  if (!state) return state.error();
  if (state->context == nullptr) return detail::no_context_error(image);
  const detail::relaxed_capture_scope may_load(state->launcher);
  // A copy is aligned, and ends in the NUL that PTX needs.
  const int status = state->api.load(&state->handle, std::string(image.code().view()).c_str());
  if (status != 0) return detail::load_error(image, state->driver, status);
  return detail::set_up(std::move(*state));
}

JITWELD_END
