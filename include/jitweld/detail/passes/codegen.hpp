// Choosing between whole-program and relocatable code for a single PTX.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jitweld/detail/code/ptx/self_contained.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/optional_passes.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr std::string_view get_ptxas = " (the package nvidia-cuda-nvcc of pip, or cuda-nvcc-tools of conda)";

// An option in use that only a linker can honour.
inline std::optional<std::string_view> option_for_linker(const link_options& options) {
  for (const option_row& row : option_table) {
    const bool needs_linker = row.only_with == &needs::linker_option || row.only_with == &needs::nvjitlink_option;
    if (needs_linker && row.is_set(options)) return row.name;
  }
  return std::nullopt;
}

// The value of needs::codegen, which is unset for a link that can only be relocatable, or else one link of LTO.
inline result<std::optional<codegen_mode>> codegen_demand(const link_context& context, const link_strategy& strategy,
                                                          const link_route& route) {
  const std::optional<codegen_mode> no_choice;
  if (route.uses_lto()) {
    const bool may_group = context.linker.ltoir != nullptr && !context.linker.ltoir->why_not_grouped(context, route);
    return may_group ? std::optional(strategy.codegen) : no_choice;
  }
  const bool is_single_ptx = route.units.size() == 1 && route.units[0].kind() == code_kind::ptx;
  const std::optional<std::string_view> linker_option = option_for_linker(context.options);
  if (is_single_ptx && !linker_option) return std::optional(strategy.codegen);
  if (strategy.codegen != codegen_mode::whole_program) return no_choice;

  std::string cause = route.units[0].unit->name + " is already compiled";
  if (route.units.size() > 1) cause = cat({"this link has ", route.units.size(), " inputs"});
  if (is_single_ptx) cause = cat({"the option ", *linker_option, " needs a linker"});
  return fail(error_kind::bad_option, {"the option codegen asks for whole-program code, which takes one self-contained "
                                       "PTX or source, but ",
                                       cause, ". Leave the option out, or use LTO."});
}

// Why the job's one module cannot be finished by ptxas alone; unset if it can.
inline std::optional<std::string> why_module_needs_linker(const link_job& job) {
  const ptx_module& module = *job.units[0].parsed;
  if (std::optional<std::string> why = why_not_self_contained(module)) return why;

  // In code for the debugger, ptxas ignores its flag --entry.
  const auto names_debug = [](std::string_view line) {
    return starts_with(line, ".target") && has_word(line, "debug");
  };
  const bool is_for_debugger = job.options.debug || any_of(module.preamble, names_debug);
  if (is_for_debugger && !job.options.kernels.empty())
    return "only a linker can leave kernels out of code for the debugger";
  return std::nullopt;
}

// For the plan.
inline std::string why_relocatable(const link_strategy& strategy, const link_route& route) {
  if (const error* failure = strategy.failure_by(retry_cause::module_needs_linker)) return "as " + failure->message();
  if (strategy.codegen == codegen_mode::relocatable) return "as the option codegen asks";
  return cat({"which can be slower. Whole-program code needs a route with ptxas ", route.answer.version, get_ptxas});
}

// The route was chosen before the PTX was parsed. This checks that the module fits it, and notes the kind of code.
inline result<void> confirm_codegen(const link_strategy& strategy, const link_route& route, resolved_program& program) {
  if (!route.demands.codegen) return {};
  link_options& options = program.job.options;
  const std::string& name = program.job.units[0].name;
  if (options.codegen == codegen_mode::relocatable) {
    program.notes.push_back(cat({name, ": relocatable code, ", why_relocatable(strategy, route)}));
    return {};
  }
  if (options.codegen == codegen_mode::automatic && route.has_linker()) {
    if (const std::optional<std::string> why = why_module_needs_linker(program.job))
      return blame(retry_cause::module_needs_linker, error(error_kind::link_failed, *why));
  }
  // These are still set if the module could not be pruned.
  if (!options.kernels.empty()) options.ptxas_flags.push_back("--entry=" + join(options.kernels, ","));
  program.notes.push_back(name + ": whole-program code");
  program.generation.whole_program = true;
  return {};
}

}  // namespace detail
JITWELD_END
