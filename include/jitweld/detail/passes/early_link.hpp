// Resolving a program while its link already runs.
//
// Listing the symbols of a large library of LTO-IR can take as long as linking it. The link runs in a worker, which is
// cancelled if the symbols show a fault or allow groups. Its output is used only after they have passed every check.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "jitweld/detail/passes/final_link.hpp"
#include "jitweld/detail/passes/resolve_symbols.hpp"
#include "jitweld/detail/work/background.hpp"

JITWELD_BEGIN
namespace detail {

// All its units are LTO-IR, and it names no kernels, so resolve_symbols would make this very job.
inline link_job job_before_symbols(const link_context& context, const link_route& route, const cancellation& stop) {
  link_job job{context.config, with_cancellation(route.options, stop), route.target(), true, {}};
  job.config.record = nullptr;
  job.config.events = nullptr;
  job.options.codegen = codegen_mode::relocatable;
  job.options.isolate = true;
  for (const selected_unit& selected : route.units) job.units.push_back(unit_of(selected.unit->name, selected.code));
  return job;
}

// Sets early_output if that link has succeeded. One that fails is made again in its turn, which gives the error.
inline result<resolved_program> resolve_beside_link(const link_context& context, const link_strategy& strategy,
                                                    const link_route& route) {
  if (!route.uses_lto() || !context.linker.ltoir->gains_from_early_link(context, route))
    return resolve_symbols(context, strategy, route);

  const cancellation stop;
  std::optional<result<resolved_program>> program;
  std::optional<backend_output> early;
  (void)parallel_for(context.config, 2, [&](std::size_t task) -> result<void> {
    if (task == 0) {
      const result<resolved_program>& resolved = program.emplace(resolve_symbols(context, strategy, route));
      if (!resolved || resolved->groups || !resolved->external.undefined.empty()) stop.cancel();
    } else if (!stop.cancelled()) {
      result<backend_output> linked = run_backend(route, job_before_symbols(context, route, stop), strategy.cutting);
      if (linked) early = std::move(*linked);
    }
    return {};
  });
  if (*program && early && !(*program)->groups) {
    (*program)->early_output = std::move(early);
    remark(context.config.record, remark_kind::note, {"the link ran while its symbols were listed"});
  }
  return std::move(*program);
}

}  // namespace detail

JITWELD_END
