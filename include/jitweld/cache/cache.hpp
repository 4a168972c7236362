// The cache of compiled pieces, compiled sources and whole links.
#pragma once

#include <string>

#include "jitweld/cache/cache_state.hpp"

JITWELD_BEGIN

namespace detail {

inline bool is_switched_on(const char* variable) {
  const std::string value = os::environment_variable(variable);
  return !is_listed({"", "0", "off", "OFF", "false", "no"}, value);
}

}  // namespace detail

// Copies share one cache. Thread-safe. Making one reads the environment and touches no file.
class cache {
 public:
  cache() : cache(cache_options{}) {}
  // JITWELD_CACHE_DISABLE turns any cache off; CUDA_CACHE_DISABLE one that names no directory or store.
  explicit cache(const cache_options& options) {
    const bool is_named = options.store || !options.directory.empty();
    if (detail::is_switched_on("JITWELD_CACHE_DISABLE")) return;
    if (is_named || !detail::is_switched_on("CUDA_CACHE_DISABLE"))
      state_ = detail::shared<detail::cache_state>(new detail::cache_state(options));
  }
  cache(detail::access /*key*/, const detail::shared<detail::cache_state>& state) : state_(state) {}

  static cache none() { return detail::access::make<cache>(detail::shared<detail::cache_state>()); }

  bool enabled() const { return static_cast<bool>(state_); }
  // Empty when nothing is kept on disk.
  std::string directory() const { return state_ ? state_->directory() : ""; }
  cache_counters counters() const { return state_ ? state_->counters() : cache_counters{}; }

 private:
  friend detail::access;
  detail::shared<detail::cache_state> state_;
};

JITWELD_END
