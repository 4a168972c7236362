// Putting a step of a link behind the cache.
#pragma once

#include <optional>
#include <string_view>

#include "jitweld/link/job.hpp"

JITWELD_BEGIN
namespace detail {

// What `make` gives, or what it gave for this key before. With an empty key it just runs.
// `may_keep` is asked after `make`.
template <class Value>
result<Value> cached(
    const linker_config& config, const cache_key& key, std::string_view subject,
    const std::optional<cancellation>& cancel, function_ref<result<Value>()> make,
    void (*write)(encoder&, const Value&), Value (*read)(decoder&),
    function_ref<bool()> may_keep = [] { return true; }) {
  const shared<cache_state>& store = access::state(config.cache);
  if (!store || key.empty()) return make();
  bool made = false;
  const result<bytes> stored = store->fetch(
      key,
      [&]() -> result<made_value> {
        made = true;
        const result<Value> fresh = make();
        if (!fresh) return fresh.error();
        encoder out;
        write(out, *fresh);
        return made_value{out.take(), may_keep()};
      },
      cancel);
  if (!stored) return stored.error();
  decoder in(*stored);
  Value value = read(in);
  if (!in.finished()) return make();
  if (!made && config.events) config.events({event_kind::cache_hit, subject});
  return value;
}

}  // namespace detail

JITWELD_END
