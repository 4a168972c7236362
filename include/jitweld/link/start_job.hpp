// The job of one link: its checked options, its target and its view of the linker's values.
#pragma once

#include <mutex>
#include <utility>

#include "jitweld/inspect/best_target.hpp"
#include "jitweld/link/check_options.hpp"
#include "jitweld/link/pipeline.hpp"
#include "jitweld/vendor/devices.hpp"

JITWELD_BEGIN
namespace detail {

// The linker's values as one link sees them: its events come one at a time, and compile_started comes once.
inline linker_config config_for_link(const linker_config& given, const link_options& options) {
  struct gate {
    std::mutex mutex;
    bool started = false;
  };
  linker_config config = given;
  if (!options.use_cache) config.cache = cache::none();
  config.events = [sink = given.events, state = shared<gate>(new gate)](const event& news) {
    if (!sink) return;
    const std::lock_guard<std::mutex> lock(state->mutex);
    if (news.kind != event_kind::compile_started || !std::exchange(state->started, true)) sink(news);
  };
  return config;
}

inline result<link_job> start_job(const pipeline& linker, const code_library& inputs, const link_options& given) {
  result<link_options> options = checked_options(given);
  if (!options) return options.error();
  if (!options->target) {
    const result<arch> device = default_device(linker.config.toolchain);
    const result<arch> best = device ? best_target(*device, inputs) : device;
    if (!best) return best.error();
    options->target = *best;
  }
  return link_job{config_for_link(linker.config, *options), *options, *options->target, false, {}};
}

}  // namespace detail
JITWELD_END
