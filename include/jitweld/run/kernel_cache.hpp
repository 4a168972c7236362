// Loaded modules by the engine's own keys: the hot path from a query to its kernel.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "jitweld/run/kernel_cache_state.hpp"

JITWELD_BEGIN

namespace detail {

template <class Code>
result<module_source> as_module_source(const Code& code) {
  return module_source(code_library{code});
}
inline result<module_source> as_module_source(const code_library& code) { return module_source(code); }
inline result<module_source> as_module_source(const linked_image& image) { return module_source(image); }
template <class T>
result<module_source> as_module_source(const result<T>& outcome) {
  return outcome ? as_module_source(*outcome) : outcome.error();
}

}  // namespace detail

// Thread-safe. Each context has its own module for a key; the least recently used goes first. Destroying the cache
// cancels its background work and waits for it. Destroy or clear it before the contexts that it has served.
class kernel_cache {
 public:
  explicit kernel_cache(const any_linker& with, kernel_cache_options options = {})
      : state_(std::make_unique<detail::kernel_cache_state>(with, std::move(options))) {}

  // The module for this key in the current context. On a miss it calls `make`, with no lock held. That returns an input
  // or a code_library to link, or a linked_image to load as it is, or a result of one of these. A failure is not kept.
  template <class Make>
  result<shared_module> get(std::string_view key, Make&& make) const {
    return state_->get(key, nullptr, [&make] { return detail::as_module_source(make()); });
  }

  // The options are added to the cache's own, and are part of the key.
  template <class Make>
  result<shared_module> get(std::string_view key, const link_options& options, Make&& make) const {
    return state_->get(key, &options, [&make] { return detail::as_module_source(make()); });
  }

  // The same on the linker's scheduler, with a copy of `make`. The work goes on if the handle is dropped.
  template <class Make>
  pending<shared_module> get_async(std::string_view key, Make make) const {
    return get_async(key, {}, std::move(make));
  }
  template <class Make>
  pending<shared_module> get_async(std::string_view key, const link_options& options, Make make) const {
    return state_->get_async(key, options,
                             [make = std::move(make)]() mutable { return detail::as_module_source(make()); });
  }

  kernel_cache_counters counters() const { return state_->counters(); }

  // A module that a caller still holds stays loaded until it is released. The work of get_async() goes on.
  void clear() const { state_->clear(); }

 private:
  std::unique_ptr<detail::kernel_cache_state> state_;  // null once moved from
};

JITWELD_END
