// Compiling the only input of a link as a whole program, which gives it exactly the code of NVRTC.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/releases/compared.hpp"
#include "jitweld/detail/source/compile.hpp"

JITWELD_BEGIN
namespace detail {

inline std::vector<std::string> raw_flags_for(const input& source, const link_options& options) {
  std::vector<std::string> flags = source.source.flags;
  append(flags, options.source.flags);
  return flags;
}

// Whether the options, the source's own flags or the runtime libraries on offer call for relocatable code.
inline bool must_be_relocatable(const link_context& context, const input& source) {
  const link_options& options = context.options;
  const std::vector<std::string> words = raw_flags_for(source, options);
  const bool names_linkage =
      last_value_of(parse_nvrtc_flags(words), {"rdc", "relocatable-device-code", "dc", "device-c", "dw", "device-w",
                                               "ewp", "extensible-whole-program"})
          .has_value();
  // A runtime library may define its variables, or call its functions.
  const bool may_meet_library = options.codegen == codegen_mode::automatic && !context.inputs.unopened().empty();
  return options.codegen == codegen_mode::relocatable || option_for_linker(options) || names_linkage ||
         !source.needed_libraries.empty() || may_meet_library;
}

// The release of the compiler of the first route that would take a single PTX; unset unless that route makes
// whole-program code.
inline std::optional<cuda_version> whole_program_compiler(const link_context& context) {
  needs demands;
  demands.kinds = {code_kind::ptx};
  demands.target = context.target;
  demands.codegen = context.options.codegen;
  for (const backend_ptr& backend : context.linker.backends) {
    const bool makes_whole_programs = backend->can(ability::whole_programs);
    if (demands.codegen == codegen_mode::whole_program && !makes_whole_programs) continue;
    const result<machine::answer> answer = context.host.ask(*backend, demands);
    if (answer && answer->decided) return makes_whole_programs ? std::optional(answer->decided.version) : std::nullopt;
  }
  return std::nullopt;
}

// Whether NVRTC may make the cubin by itself. A route that was asked for, or that is not optional, must get the job.
inline bool may_skip_backend(const link_context& context, const link_strategy& strategy) {
  const bool needs_ptx = strategy.lowering == ptx_lowering::now || !context.options.kernels.empty();
  return strategy.routes == optional_routes::allowed && context.linker.backends.front()->can(ability::optional) &&
         context.host.settings.mvc != mvc_mode::off && !needs_ptx;
}

// Whether a backend can cut the source's PTX, and still give exactly the code that NVRTC would.
inline bool gains_from_backend(const link_context& context, const input& source) {
  // Only NVRTC knows what it would hand on to ptxas of a flag that jitweld does not know.
  if (context.options.codegen != codegen_mode::automatic ||
      !has_only_known_flags(raw_flags_for(source, context.options)))
    return false;
  const std::optional<cuda_version> compiler = whole_program_compiler(context);
  return compiler && compiler == find_nvrtc(context.config.toolchain).version &&
         !why_not_compared(*compiler, context.target, {});
}

inline void choose_single_form(const link_context& context, const input& source, link_strategy& strategy) {
  if (must_be_relocatable(context, source)) return;
  if (may_skip_backend(context, strategy)) {
    strategy.sources =
        gains_from_backend(context, source) ? source_form::whole_program_ptx : source_form::finished_cubin;
    strategy.sources_without_programs = source_form::finished_cubin;
  } else if (whole_program_compiler(context)) {
    strategy.sources = source_form::whole_program_ptx;
  }
}

// Without -rdc, NVRTC refuses a launch, and does not always pass on why ptxas refused the code. 20044 is its message
// about an extern variable.
inline bool may_compile_as_relocatable(const error& failure) {
  const std::string& log = failure.log();
  return contains(log, "kernel launch") || contains(log, "separate compilation") || contains(log, "ptxas ") ||
         contains(log, "20044");
}

// Whether the source's relocatable PTX shows that it uses nothing which it does not define.
inline bool is_self_contained(const source_product& relocatable) {
  const result<ptx_module> module = ptx_parser::parse(relocatable.code->name, relocatable.code->content);
  return module && !why_not_self_contained(*module);
}

inline result<source_product> compile_single_source(link_context& context, const listed_input& source,
                                                    code_kind output) {
  source_request request{context.config, context.options, *source.code, source.name, context.target, output, true};
  result<nvrtc_product> whole = source_compiler(request).compile();
  if (!whole && may_compile_as_relocatable(whole.error()))
    return blame(retry_cause::source_needs_linker, whole.error());
  if (!whole) return whole.error();

  // In a whole program, NVRTC takes an extern variable for a definition. That is wrong unless the caller asked for it.
  if (whole->may_define_externs && context.options.codegen != codegen_mode::whole_program) {
    request.output = code_kind::ptx;
    request.is_whole_program = false;
    const result<nvrtc_product> evidence = source_compiler(request).compile();
    if (!evidence) return evidence.error();
    context.compiled_sources.emplace(source_output_key(source.code.get(), code_kind::ptx, false), *evidence);
    if (!is_self_contained(*evidence)) {
      return blame(retry_cause::source_needs_linker,
                   fail(error_kind::undefined_symbol, {source.name, " uses a symbol that it does not define"}));
    }
  }
  return source_product(std::move(*whole));
}

}  // namespace detail
JITWELD_END
