// The warnings about a route: what it leaves out, and the options that it cannot honour.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/route_notes.hpp"

JITWELD_BEGIN
namespace detail {

inline void add_tool_warnings(const link_context& context, const link_strategy& strategy, const link_route& route,
                              std::vector<diagnostic>& warnings) {
  const auto warn = [&warnings](std::initializer_list<text_piece> message) {
    warnings.push_back(warning({}, message));
  };
  const toolchain& tools = context.config.toolchain;

  const found_tool* ptxas = if_searched(tools, tool::ptxas);
  const bool search_lacked_resources = ptxas != nullptr && ptxas->shortage != 0 && !ptxas->version;
  if (const error* failure = strategy.failure_by(retry_cause::cannot_run_program)) {
    warn({"it was linked in this process, which is slower, as ", failure->message()});
  } else if (search_lacked_resources) {
    warn({"it was linked in this process, which is slower, as ", ptxas->missing});
  }

  if (route.answer.level() == support::unguaranteed) warn({refusal_of(route, tools).message()});
  const std::string_view fault = known_fault(route.answer.who, route.answer.version, route.target());
  if (route.compiles() && !fault.empty()) warn({fault_text(route.answer, fault)});
}

inline void add_option_warnings(const link_context& context, const link_route& route,
                                std::vector<diagnostic>& warnings) {
  const auto warn = [&warnings](std::initializer_list<text_piece> message) {
    warnings.push_back(warning({}, message));
  };
  const link_options& options = context.options;

  if (route.is_pass_through && !route.demands.linker_option.empty()) {
    warnings.push_back(warning(route.limiting.cubin,
                               {"it is already linked, so this cannot reach it: ", route.demands.linker_option}));
  }
  if (!route.uses_lto() && !context.plan.quick && !options_acting(options, only_for_lto).empty())
    warn({"this link uses no LTO-IR, so the options for LTO have no effect"});
  if (options.output == output_kind::ptx && route.env.driver && route.answer.version > *route.env.driver)
    warn({"the PTX is newer than ", tool_text(tool::driver, *route.env.driver), ", which cannot load it"});

  const bool has_source_options = !options.source.headers.empty() || !options.source.bundles.empty() ||
                                  !options_acting(options, of_sources).empty();
  const bool has_source =
      any_of(route.units, [](const selected_unit& selected) { return selected.unit->is_from_source; });
  if (has_source_options && !has_source)
    warn({"this link has no CUDA source, so the options for source have no effect"});
}

inline void add_unit_warnings(const selected_unit& selected, const link_route& route, const link_options& options,
                              std::vector<diagnostic>& warnings) {
  const auto warn = [&](std::initializer_list<text_piece> message) {
    warnings.push_back(warning(selected.unit->name, message));
  };
  const entry& code = selected.code;
  if (route.lower_to && code.kind == code_kind::ptx && code.ptx_version > *route.lower_to)
    warn({"its PTX ISA is lowered from ", code.ptx_version, " to ", *route.lower_to});
  if (selected.kind() == code_kind::fatbin && code.kind != code_kind::ltoir)
    warn({"it could not be unpacked, so it was not checked; install libzstd and liblz4"});

  const float_flags compiled_with = float_flags::of(code.compile_flags);
  if (!compiled_with.fma && options.fma.value_or(false))
    warn({"it was compiled with -fmad=false, but the option fma fuses its multiply-adds"});
  if (!compiled_with.precise_division && route.uses_lto() && route.options.precise_division.value_or(true)) {
    warn({"it was compiled with -prec-div=false, but LTO has one kind of division for a link, ",
          "and this one's is precise"});
  }
  const std::vector<std::string> own_flags = own_flags_of(code.ptxas_flags, options);
  if (route.loses_unit_flags && !own_flags.empty()) {
    warn({"the route ", route.backend->name, " cannot give it ", join(own_flags, " "),
          " as NVRTC would. Use a route with ptxas"});
  }
  if (compiled_with.ftz && !options.ftz)
    warn({"it was compiled to flush denormals, which under LTO needs the option ftz (--ftz) too"});
}

// For each kind of code, the options in use that act only in phases which it has already passed.
inline std::map<code_kind, std::string> options_that_come_too_late(const link_options& options) {
  constexpr phase_set compilers = in_front_end | in_optimiser | in_assembler;
  return {{code_kind::ltoir, join(options_acting(options, compilers, in_optimiser | in_assembler))},
          {code_kind::ptx, join(options_acting(options, compilers, in_assembler))},
          {code_kind::cubin, join(options_acting(options, compilers))}};
}

inline std::vector<diagnostic> route_warnings(const link_context& context, const link_strategy& strategy,
                                              const link_route& route) {
  std::vector<diagnostic> warnings = route.non_relocatable.warnings;
  for (const std::string& name : route.non_relocatable.left_out)
    warnings.push_back(warning(name, {"it is left out: it holds no device code that was built with -rdc=true"}));
  add_tool_warnings(context, strategy, route, warnings);
  add_option_warnings(context, route, warnings);

  const std::map<code_kind, std::string> too_late = options_that_come_too_late(context.options);
  for (const selected_unit& selected : route.units) {
    add_unit_warnings(selected, route, context.options, warnings);
    const input_unit& unit = *selected.unit;
    const std::string& names = too_late.at(selected.code.kind);
    if (names.empty() || unit.is_from_source || unit.is_of_quick_link || unit.is_device_runtime) continue;
    warnings.push_back(warning(
        unit.name, {"it is already ", to_string(selected.code.kind), " code, so this cannot reach it: ", names}));
  }
  return warnings;
}

}  // namespace detail
JITWELD_END
