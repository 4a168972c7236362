// One attempt at a link: the list of passes. Each is in the file of its name, and reads only what earlier ones made.
//
// No pass tries again. It fails with a retry_cause, and next_strategy.hpp decides what follows.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/passes/diagnose.hpp"
#include "jitweld/detail/passes/early_link.hpp"
#include "jitweld/detail/passes/final_link.hpp"
#include "jitweld/detail/passes/make_image.hpp"
#include "jitweld/detail/passes/runtime_libraries.hpp"
#include "jitweld/detail/passes/select_route.hpp"
#include "jitweld/detail/passes/verify.hpp"

JITWELD_BEGIN
namespace detail {

// How an attempt ended.
struct attempt_result {
  result<linked_image> image;
  // Set with the cause needs_library.
  library_list libraries = {};
  bool libraries_bring_ltoir = false;
};

// Whether a runtime library defines one of these names. An error counts, so that the caller meets it and reports it.
inline bool library_can_help(library_finder& libraries, const external_names& names) {
  const result<library_list> needed = libraries.needed_for(names);
  return !needed || !needed->empty();
}

inline link_outcome without_product(external_names names, std::optional<error> failure) {
  link_outcome outcome;
  outcome.external = std::move(names);
  outcome.failure = std::move(failure);
  return outcome;
}

// A check that fails after a shortcut is that shortcut's fault, until the plain way has failed too.
inline error blame_shortcut(const resolved_program& program, const backend_output& linked, const error& failure) {
  if (failure.kind() != error_kind::link_failed) return failure;
  if (program.groups) return blame(retry_cause::groups_failed, failure);
  return linked.took_shortcut ? blame(retry_cause::cutting_failed, failure) : failure;
}

inline link_outcome finished(const link_strategy& strategy, const resolved_program& program, verified_link verified,
                             const std::vector<std::string>& backend_notes) {
  link_outcome outcome;
  outcome.generation = program.generation;
  // A later link that hits must pull in the same libraries as one that misses.
  outcome.external = program.external;
  for (const std::string& name : verified.left_to_driver) add_once(outcome.external.left_to_driver, name);

  std::vector<std::string>& notes = outcome.product.emplace(std::move(verified.product)).notes;
  notes = program.notes;
  append(notes, backend_notes);
  if (!makes_pieces(strategy.cutting))
    notes.push_back(plain_way_note(*strategy.failure_by(retry_cause::cutting_failed)));
  return outcome;
}

// The passes that a hit in the cache skips. A failure of the backend is an outcome, so that its missing names can be
// cached.
inline result<link_outcome> resolve_and_link(const link_context& context, const link_strategy& strategy,
                                             const link_route& route, library_finder& libraries) {
  const result<resolved_program> program = resolve_beside_link(context, strategy, route);
  if (!program) return program.error();
  if (program->undefined_symbol || library_can_help(libraries, program->external))
    return without_product(program->external, program->undefined_symbol);
  if (context.is_dry_run)
    return finished(strategy, *program, {}, route.backend->describe(program->job, strategy.cutting));

  const result<backend_output> linked = final_link(context, strategy, route, *program);
  if (!linked && retry_cause_of(linked.error())) return linked.error();
  if (!linked) {
    const diagnosis explained = diagnose(linked.error(), *program);
    return without_product({explained.undefined, {}}, explained.failure);
  }

  result<verified_link> verified = verify(route, *program, linked->output);
  if (!verified) return blame_shortcut(*program, *linked, verified.error());
  link_outcome outcome = finished(strategy, *program, std::move(*verified), linked->notes);
  outcome.may_cache = linked->output.may_cache;
  return outcome;
}

// The same, behind the cache of whole links. A failure is stored only if it leads to a runtime library.
inline result<link_outcome> look_up_or_link(const link_context& context, const link_strategy& strategy,
                                            const link_route& route, library_finder& libraries) {
  cached_step step{context.config, link_key(context, route), context.options.cancel, context.options.name};
  step.why_missed = why_missed(context, route, step.key);
  if (strategy.follows_cached_failure && !step.key.empty()) step.key.fields += "without libraries";
  if (context.is_dry_run) step.subject.reset();
  if (route.is_divisible()) step.shared = sharing::stored;

  bool has_missed = false;
  const auto link = [&] {
    has_missed = true;
    end_stage(context.config.record, link_step::look_up);
    return resolve_and_link(context, strategy, route, libraries);
  };
  const auto is_worth_storing = [&](const link_outcome& outcome) {
    if (outcome.product) return outcome.may_cache;
    return !strategy.follows_cached_failure && library_can_help(libraries, outcome.external);
  };
  result<link_outcome> outcome = cached<link_outcome>(step, link, is_worth_storing);
  if (!has_missed) end_stage(context.config.record, link_step::look_up);
  return outcome;
}

// Corrects the cause of a failure by what only the route knows.
inline error with_cause_by_route(const link_route& route, const error& failure) {
  // Only an optional route has another to take over from it.
  if (retry_cause_of(failure) == retry_cause::cannot_run_program && !route.backend->can(ability::optional))
    return with_hint(failure, {});

  // Releases share the header of their LTO-IR, so the vendor may be the first to tell that it is too new.
  const auto has_other_code = [&route](const selected_unit& selected) {
    const auto is_other = [](const entry* code) { return code->kind != code_kind::ltoir; };
    return selected.code.kind == code_kind::ltoir && any_of(candidates_for(*selected.unit, route.target()), is_other);
  };
  if (failure.kind() == error_kind::input_too_new && any_of(route.units, has_other_code))
    return blame(retry_cause::ltoir_too_new, failure);
  return failure;
}

inline attempt_result needing(const link_context& context, library_list libraries) {
  const auto brings_ltoir = [&context](const library_ptr& library) {
    return library->runtime_name != device_runtime_name && holds_ltoir(context, members_of(library));
  };
  const bool bring_ltoir = any_of(libraries, brings_ltoir) && can_link_ltoir(context);
  const error failure =
      fail(error_kind::undefined_symbol, {"it needs the runtime library ", libraries[0]->runtime_name});
  return {blame(retry_cause::needs_library, failure), std::move(libraries), bring_ltoir};
}

// A cached failure keeps only the missing names. If no library defines them now, only a new run gives the result.
inline error failure_of(const link_outcome& outcome, const link_route& route) {
  if (outcome.failure) return with_cause_by_route(route, with_left_out(*outcome.failure, route));
  return blame(retry_cause::cached_failure,
               fail(error_kind::undefined_symbol, {"no input defines ", join(outcome.external.undefined)}));
}

inline attempt_result attempt(link_context& context, const link_strategy& strategy) {
  const result<closure> inputs = list_inputs(context, strategy);
  if (!inputs) return {inputs.error()};
  const result<unit_set> units = read_inputs(context, strategy, *inputs);
  if (!units) return {units.error()};
  const result<link_route> route = select_route(context, strategy, *units);
  if (!route) return {route.error()};

  library_finder libraries(context, strategy, *inputs, *route);
  result<link_outcome> outcome = look_up_or_link(context, strategy, *route, libraries);
  if (!outcome) return {with_cause_by_route(*route, outcome.error())};

  result<library_list> needed = libraries.needed_for(outcome->external);
  if (!needed) return {needed.error()};
  if (!needed->empty()) return needing(context, std::move(*needed));
  if (!outcome->product) return {failure_of(*outcome, *route)};
  return {make_image(context, strategy, *inputs, *units, *route, std::move(*outcome))};
}

}  // namespace detail
JITWELD_END
