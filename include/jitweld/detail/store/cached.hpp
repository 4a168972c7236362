// Putting a step of a link behind the cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/api/linker_config.hpp"
#include "jitweld/detail/store/cache_state.hpp"
#include "jitweld/detail/store/encoding.hpp"

JITWELD_BEGIN
namespace detail {

struct cached_step {
  const linker_config& config;
  cache_key key;  // empty: the step just runs
  std::optional<cancellation> cancel;
  std::optional<std::string_view> subject;  // for the event; unset if the user did not ask for this step
  std::string why_missed = {};              // for the event, where more is known than that there is no entry
  work_round* round = nullptr;              // from shared_for
  sharing shared = sharing::claimed;
};

// What `make` gives, or what it gave for this key before. A value is kept only if `is_reusable` holds after it was
// made. Value has encode() and decode() overloads.
template <class Value>
result<Value> cached(
    const cached_step& step, function_ref<result<Value>()> make,
    function_ref<bool(const Value&)> is_reusable = [](const Value&) { return true; }) {
  const linker_config& config = step.config;
  const auto report_miss = [&](std::string_view why) {
    if (!step.subject || !sends_details(config)) return;
    event miss{event_kind::cache_miss, *step.subject};
    miss.reason = step.why_missed.empty() ? why : step.why_missed;
    config.events(miss);
  };
  if (!config.cache.enabled() || step.key.empty()) {
    report_miss(config.cache.enabled() ? "its result may depend on more than a key can hold" : "the cache is off");
    return make();
  }
  std::optional<Value> fresh;
  const auto make_encoded = [&]() -> result<made_value> {
    report_miss("the cache has no entry for it");
    result<Value> value = make();
    if (!value) return value.error();
    fresh = std::move(*value);
    if (!is_reusable(*fresh)) return made_value{{}, false};
    encoder out;
    encode(out, *fresh);
    return made_value{out.take()};
  };
  const lookup_options how{step.cancel, config.record, step.subject.has_value(), step.shared, step.round};
  const result<bytes> stored = state_of(config.cache).fetch(step.key, step.key.digest(), make_encoded, how);
  if (!stored) return stored.error();
  if (fresh) return std::move(*fresh);
  decoder in(*stored);
  Value value;
  decode(in, value);
  if (!in.finished()) return make();
  if (step.subject && config.events) config.events({event_kind::cache_hit, *step.subject});
  return value;
}

}  // namespace detail

JITWELD_END
