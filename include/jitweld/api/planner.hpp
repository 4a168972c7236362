// A backend's answer to "can you serve?", and the pure rules that backends build it from.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "jitweld/api/link_plan.hpp"
#include "jitweld/detail/releases/tables.hpp"

JITWELD_BEGIN

enum class reason : unsigned char {
  none,
  // These work, without the vendor's guarantee.
  ltoir_of_older_major,
  // These leave the link to a better route.
  not_selected,
  passed_over,
  too_small,
  tool_missing,
  // These are faults of the link.
  kind_refused,
  option_refused,
  several_inputs,
  compiler_newer_than_linker,
  arch_unknown,
  ptx_too_new,
  cubin_too_new,
  ltoir_too_new,
  ltoir_too_old,
  driver_too_old,
  no_context,
};

struct verdict {
  reason why = reason::none;
  tool who = tool::nvjitlink;  // the tool that refuses, or that does the work
  cuda_version version{};      // of that tool
  std::string_view note{};     // an option or a kind, or why the route is passed over; must view static text

  constexpr support level() const {
    if (why == reason::none) return support::supported;
    return why == reason::ltoir_of_older_major ? support::unguaranteed : support::impossible;
  }
  constexpr explicit operator bool() const { return level() != support::impossible; }
};

// Judges one tool that takes these kinds: whether it is there, knows the target, is new enough for every input, and
// makes code that the driver loads.
constexpr verdict judge(tool who, std::optional<cuda_version> installed, kind_set takes, const environment& env,
                        const needs& link) {
  if (!installed) return {reason::tool_missing, who};
  const cuda_version version = *installed;
  const auto because = [who, version](reason why, std::string_view note = {}) {
    return verdict{why, who, version, note};
  };
  if (env.mvc == mvc_mode::off && env.driver && version > *env.driver) {
    return because(reason::passed_over, "it is newer than the driver, and minor version compatibility is off");
  }
  for (const code_kind kind : {code_kind::ltoir, code_kind::fatbin, code_kind::cubin, code_kind::ptx}) {
    if (link.kinds.has(kind) && !takes.has(kind)) return because(reason::kind_refused, to_string(kind));
  }
  if (env.driver && major_of(version) > major_of(*env.driver)) return because(reason::driver_too_old);

  if (link.target && !detail::may_know(version, *link.target)) return because(reason::arch_unknown);
  const bool in_tables = version <= detail::newest_known_release;
  if (takes.has(code_kind::ptx) && in_tables && link.newest_ptx > detail::newest_isa_of(version)) {
    return because(reason::ptx_too_new);
  }
  // nvJitLink 12.6 to 12.9 lets some newer cubins through, and 13.0 hangs after refusing one.
  if (link.newest_cubin > version) return because(reason::cubin_too_new);
  if (link.newest_ltoir > version) return because(reason::ltoir_too_new);
  if (link.oldest_ltoir != cuda_version{} && major_of(link.oldest_ltoir) < major_of(version)) {
    return because(link.oldest_ltoir < cuda(12, 0) ? reason::ltoir_too_old : reason::ltoir_of_older_major);
  }
  return because(reason::none);
}

namespace detail {

// Turns a willing verdict into a refusal when one of these options is in use.
constexpr verdict without_options(verdict so_far, std::initializer_list<std::string_view> options) {
  for (const std::string_view option : options) {
    if (so_far && !option.empty()) return {reason::option_refused, so_far.who, so_far.version, option};
  }
  return so_far;
}

// Which refusal to report when every route refuses: the higher, then the earlier.
constexpr int weight_of(const verdict& refusal) {
  switch (refusal.why) {
    case reason::not_selected:
    case reason::too_small:
      return 0;
    case reason::passed_over:
      return 1;
    case reason::kind_refused:
    case reason::option_refused:
    case reason::several_inputs:
      return 2;
    case reason::tool_missing:
      return 3;
    case reason::no_context:
      return 5;
    default:
      return 4;
  }
}

struct decision {
  std::size_t index = 0;  // the route chosen, or the one whose refusal matters most
  verdict answer;
};

// The planner, at compile time and at run time: the first of `count` routes that can serve.
template <class Ask>
constexpr decision decide(std::size_t count, Ask ask) {
  decision refusal{0, {reason::too_small}};
  for (std::size_t index = 0; index < count; ++index) {
    const verdict answer = ask(index);
    if (answer) return {index, answer};
    if (index == 0 || weight_of(answer) > weight_of(refusal.answer)) refusal = {index, answer};
  }
  return refusal;
}

}  // namespace detail

JITWELD_END
