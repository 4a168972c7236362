// Deciding whether LTO runs in one link or in groups of kernels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "jitweld/detail/cuda/links/ltoir_to_ptx.hpp"
#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/passes/link_key.hpp"
#include "jitweld/detail/passes/route_notes.hpp"

JITWELD_BEGIN
namespace detail {

inline result<table_ptr> list_ltoir_symbols(const link_context& context, const std::string& name, const entry& opened) {
  const result<listing_ptr> listing = list_ltoir(context.config, context.options, name, opened);
  if (!listing) return listing.error();
  return table_ptr(*listing, &(*listing)->table);
}

// What the inputs and the options have against groups.
inline std::optional<std::string> why_not_grouped(const link_context& context, const link_route& route) {
  constexpr std::size_t least_ltoir_bytes = 8 << 10;  // less is not worth the search for ptxas
  const link_options& options = context.options;
  std::size_t ltoir_bytes = 0;
  for (const selected_unit& selected : route.units) {
    if (selected.code.kind != code_kind::ltoir) return selected.unit->name + " is not LTO-IR";
    ltoir_bytes += selected.code.payload.size();
  }
  if (options.codegen != codegen_mode::automatic) return "the option codegen asks for nvJitLink's own code";
  if (options.output == output_kind::ptx) return "its output is PTX";
  if (options.debug || options.line_info) return "it makes debug or line information";
  if (!options.optimize) return "it is not optimised";
  if (const std::optional<std::string_view> option = option_for_linker(options))
    return cat({"the option ", *option, " is for the whole link"});
  if (ltoir_bytes < least_ltoir_bytes) return "its LTO-IR is small";
  return std::nullopt;
}

// The merged PTX needs a compiler of the optimiser's own release, which makes whole-program code.
inline std::optional<std::string> why_route_cannot_group(const link_context& context, const link_route& route) {
  constexpr cuda_version first_parallel_nvjitlink = cuda(12, 8);
  const cuda_version optimiser = route.answer.version;
  if (optimiser < first_parallel_nvjitlink)
    return cat({"nvJitLink runs one link at a time before CUDA ", first_parallel_nvjitlink});

  needs merged_ptx;
  merged_ptx.kinds = {code_kind::ptx};
  merged_ptx.target = route.target();
  merged_ptx.codegen = codegen_mode::automatic;
  if (route.backend->can(ability::whole_programs)) {
    const result<machine::answer> compiler = context.host.ask(*route.backend, merged_ptx);
    if (compiler && compiler->decided && compiler->decided.version == optimiser) return std::nullopt;
  }
  return cat({"groups need a staged route, with ptxas ", optimiser, get_ptxas});
}

// A few inputs of LTO-IR, of which a large one has yet to be listed. With many, the listing has every core.
inline bool gains_from_early_link(const link_context& context, const link_route& route) {
  constexpr std::size_t large_bytes = 256 << 10;
  constexpr std::size_t most_units = 8;
  const auto is_other = [](const selected_unit& selected) { return selected.code.kind != code_kind::ltoir; };
  const auto is_slow_to_list = [](const selected_unit& selected) {
    return selected.code.payload.size() >= large_bytes && !selected.code.memory->listing.get();
  };
  const bool may_link_unseen =
      route.backend->can(ability::whole_programs) || route.backend->can(ability::may_be_bypassed);
  return route.units.size() <= most_units && !any_of(route.units, is_other) && any_of(route.units, is_slow_to_list) &&
         may_link_unseen && route.options.kernels.empty() && !has_flag_for_file(route.options) && !context.is_dry_run &&
         jobs_of(context.config) > 1 && !worker_program(context.config.toolchain).empty();
}

// nvJitLink matches kernel names as substrings. Its ptxas can be given the exact ones, if it compiles nothing else.
inline void name_exact_entries(resolved_program& program) {
  link_options& options = program.job.options;
  bool has_false_match = false;
  bool has_launched_kernel = false;
  program.graph.for_each([&](symbol_graph::place /*at*/, const symbol_table::node& kernel) {
    if (kernel.kind != symbol_kind::kernel) return;
    const auto is_part_of_name = [&kernel](const std::string& wanted) { return contains(kernel.name, wanted); };
    if (!is_listed(options.kernels, kernel.name) && any_of(options.kernels, is_part_of_name)) has_false_match = true;
    if (kernel.used) has_launched_kernel = true;
  });
  if (has_false_match && !has_launched_kernel && !options.debug && options.output == output_kind::cubin)
    options.ptxas_flags.push_back("--entry=" + join(options.kernels, ","));
}

// The program's job is that of one link. If it gets groups, they make a job of their own.
inline void plan_lto(const link_context& context, const link_strategy& strategy, const link_route& route,
                     resolved_program& program) {
  program.job.options.codegen = codegen_mode::relocatable;
  const bool is_all_listed = std::count(program.ltoir_tables.begin(), program.ltoir_tables.end(), nullptr) == 0;
  if (is_all_listed) name_exact_entries(program);
  if (!route.demands.codegen) return;  // the notes of the route say why

  std::optional<std::string> obstacle = why_route_cannot_group(context, route);
  if (!obstacle && !is_all_listed) obstacle = "the symbols of an input cannot be read";
  if (!obstacle && !strategy.groups_lto) obstacle = strategy.failure_by(retry_cause::groups_failed)->message();
  if (obstacle) return program.notes.push_back(one_link_note(*obstacle));
  context.linker.groups->deal_kernels(route, program);
}

}  // namespace detail
JITWELD_END
