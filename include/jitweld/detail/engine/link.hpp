// One link, as a line of stages. Each is a function in the file of its name, and reads only what earlier ones made.
#pragma once

#include <utility>
#include <variant>
#include <vector>

#include "jitweld/detail/passes/final_link.hpp"
#include "jitweld/detail/passes/link_key.hpp"
#include "jitweld/detail/passes/make_image.hpp"
#include "jitweld/detail/passes/select_route.hpp"
#include "jitweld/detail/passes/verify.hpp"

JITWELD_BEGIN
namespace detail {

using library_test = function_ref<bool(const external_names&)>;

// An error is one of verify. A failure of the backend is an outcome.
inline result<link_outcome> link_and_verify(const link_context& context, const route& chosen, program& linked) {
  const std::variant<link_output, link_failure> output = final_link(context, chosen, linked);
  if (const auto* failure = std::get_if<link_failure>(&output))
    return link_outcome{{}, {failure->undefined, {}}, failure->cause};
  result<verified_link> made = verify(chosen, linked, *std::get_if<link_output>(&output));
  if (!made) return made.error();
  append(made->left_to_driver, linked.unused_imports);
  return link_outcome{std::move(made->product), {{}, std::move(made->left_to_driver)}};
}

// The stages behind the cache. run_lto, split_ptx and compile_pieces run within final_link, where they are needed.
inline result<link_outcome> run_stages(const link_context& context, const route& chosen, library_test needs_library) {
  end_stage(context.config.record, link_step::look_up);
  result<program> linked = resolve_symbols(context, chosen);
  if (!linked) return linked.error();
  if (linked->undefined || needs_library(linked->external))
    return link_outcome{{}, linked->external, linked->undefined};
  if (context.is_dry_run) return link_outcome{link_product{{}, {}, {}, {}, {}, {}, linked->notes(chosen)}, {}};

  result<link_outcome> outcome = link_and_verify(context, chosen, *linked);
  const bool took_shortcut =
      !outcome && (!linked->lto.groups.empty() || !chosen.backend->describe(linked->job).empty());
  if (!took_shortcut || outcome.error().kind() != error_kind::link_failed) return outcome;
  remark(context.config.record, remark_kind::fallback,
         {"it was linked the plain way after all, as ", outcome.error().message()});
  linked->give_up_shortcuts();
  return link_and_verify(context, chosen, *linked);
}

// A failure is kept only as the names that lead to a runtime library. If none has them now, only a new run gives the
// error.
inline result<link_outcome> cached_outcome(link_context& context, const link_request& request, const route& chosen) {
  const auto needs_library = [&](const external_names& names) {
    const result<std::vector<library_ptr>> libraries = libraries_for(context, request, chosen, names);
    return !libraries || !libraries->empty();
  };
  const auto is_useful = [&](const link_outcome& outcome) {
    return outcome.product || needs_library(outcome.external);
  };
  const auto is_reusable = [&](const link_outcome& outcome) {
    return context.config.record->may_cache && is_useful(outcome);
  };
  bool has_run = false;
  const auto run = [&] {
    has_run = true;
    return run_stages(context, chosen, needs_library);
  };
  cached_step step{context.config, key_of(context, chosen), request.options.cancel, request.options.name};
  step.why_missed = why_missed(context, chosen, step.key);
  if (context.is_dry_run) step.subject.reset();
  result<link_outcome> outcome = cached<link_outcome>(step, run, is_reusable);
  if (!has_run && outcome && !is_useful(*outcome)) return run();
  if (!has_run) end_stage(context.config.record, link_step::look_up);
  return outcome;
}

// A runtime library can change the route, so pulling one in repeats the loop. That reads, compiles and parses nothing
// again.
inline result<linked_image> link(link_context& context, link_request request) {
  for (;;) {
    const result<unit_set> units = read_inputs(context, request, prefers_ltoir(context, request));
    if (!units) return units.error();
    const result<route> chosen = select_route(context, request, *units);
    if (!chosen) return chosen.error();
    result<link_outcome> outcome = cached_outcome(context, request, *chosen);
    if (!outcome) return outcome.error();
    const result<std::vector<library_ptr>> libraries = libraries_for(context, request, *chosen, outcome->external);
    if (!libraries) return libraries.error();
    if (libraries->empty()) return make_image(context, request, *units, *chosen, std::move(*outcome));
    if (auto added = pull_in(request, *libraries); !added) return added.error();
  }
}

}  // namespace detail

JITWELD_END
