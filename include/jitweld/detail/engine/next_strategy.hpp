// The strategy table: for each cause of a failed attempt, the plainer strategy that it leads to.
#pragma once

#include <optional>
#include <utility>

#include "jitweld/detail/engine/attempt.hpp"

JITWELD_BEGIN
namespace detail {

// Unset if the inputs are at fault, or no other way can succeed.
inline std::optional<retry_cause> cause_of(const link_strategy& strategy, const error& failure) {
  if (is_final(failure)) return std::nullopt;
  if (const std::optional<retry_cause> cause = retry_cause_of(failure)) return cause;
  // Above all, a function that is compiled alone may not fit the launch bounds of its caller.
  if (strategy.is_quick()) return retry_cause::quick_failed;
  if (failure.kind() == error_kind::input_too_new) return retry_cause::ptx_too_new;
  return std::nullopt;
}

// Sets a choice. False if it had that value already, so that another attempt would fail in the same way.
template <class Choice>
bool change(Choice& choice, Choice value) {
  return std::exchange(choice, value) != value;
}

// False if there is nothing plainer. A link ends, since each library is pulled in once, and the other rows only move
// on.
inline bool make_plainer(link_strategy& next, retry_cause cause, const attempt_result& failed) {
  switch (cause) {
    case retry_cause::needs_library:
      append(next.libraries, failed.libraries);
      if (next.sources != source_form::ltoir)
        next.sources = failed.libraries_bring_ltoir ? source_form::ltoir : source_form::relocatable_ptx;
      // What failed without the library may succeed with it.
      next.groups_lto = true;
      next.cutting = ptx_cutting::pieces;
      return true;
    case retry_cause::source_needs_linker:
      return change(next.sources, source_form::relocatable_ptx);
    case retry_cause::module_needs_linker:
      return change(next.codegen, codegen_mode::relocatable);
    case retry_cause::cutting_failed:
    case retry_cause::stubs_kept:
      return change(next.cutting, plainer_cutting(next.cutting, cause).value_or(next.cutting));
    case retry_cause::groups_failed:
      return change(next.groups_lto, false);
    case retry_cause::quick_failed:
      return change(next.may_be_quick, false);
    case retry_cause::ltoir_too_new:
      return change(next.prefers_ltoir_entries, false);
    case retry_cause::ptx_too_new:
      return next.lowering == ptx_lowering::after_refusal && change(next.lowering, ptx_lowering::now);
    case retry_cause::cannot_run_program:
      if (next.sources == source_form::whole_program_ptx) next.sources = next.sources_without_programs;
      return next.routes == optional_routes::allowed && change(next.routes, optional_routes::excluded);
    case retry_cause::tool_replaced:
      return next.searches_left-- != 0;
    case retry_cause::cached_failure:
      return change(next.follows_cached_failure, true);
  }
  return false;
}

// Unset if the link ends with this attempt.
inline std::optional<link_strategy> next_strategy(const link_strategy& strategy, const attempt_result& ended) {
  if (ended.image) return std::nullopt;
  const std::optional<retry_cause> cause = cause_of(strategy, ended.image.error());
  link_strategy next = strategy;
  if (!cause || !make_plainer(next, *cause, ended)) return std::nullopt;
  next.history.push_back({*cause, ended.image.error()});
  return next;
}

}  // namespace detail
JITWELD_END
