// Choosing between whole-program and relocatable code, for a lone PTX or source, and between one LTO link and many.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "jitweld/detail/code/cut/whole_program.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/context.hpp"
#include "jitweld/detail/releases/compared.hpp"
#include "jitweld/detail/source/handed_flags.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr std::string_view get_ptxas = " (the package nvidia-cuda-nvcc of pip, or cuda-nvcc-tools of conda)";

// An option in use that only a linker can honour; empty if none.
inline std::string_view option_for_linker(const link_options& options) {
  for (const option_row& row : option_table) {
    const bool is_linkers = row.only_with == &needs::linker_option || row.only_with == &needs::nvjitlink_option;
    if (is_linkers && row.is_set(options)) return row.name;
  }
  return {};
}

inline std::string one_link_note(std::string_view why) { return cat({"LTO runs in one link, as ", why}); }

// What keeps LTO in one link, whatever the route and the symbols; empty if nothing.
inline std::string why_not_grouped(const link_context& context, const link_options& options, const route& tried) {
  // Smaller LTO-IR is not worth the search for ptxas.
  constexpr std::size_t least_ltoir_bytes = 8 << 10;
  std::size_t size = 0;
  for (const selected_unit& one : tried.units) {
    if (one.code.kind != code_kind::ltoir) return one.unit->name + " is not LTO-IR";
    size += one.code.payload.size();
  }
  if (options.codegen != codegen_mode::automatic) return "the option codegen asks for nvJitLink's own code";
  if (options.output == output_kind::ptx) return "its output is PTX";
  if (options.debug || options.line_info) return "it makes debug or line information";
  if (!options.optimize) return "it is not optimised";
  if (const std::string_view option = option_for_linker(options); !option.empty())
    return cat({"the option ", option, " is for the whole link"});
  if (context.linker.is_fixed || context.linker.lto == nullptr) return "the route was fixed at compile time";
  return size < least_ltoir_bytes ? "it has few kernels, or small ones" : "";
}

inline std::string why_route_cannot_group(const link_context& context, const route& chosen) {
  constexpr cuda_version first_parallel_nvjitlink = cuda(12, 8);
  if (chosen.answer.version < first_parallel_nvjitlink)
    return cat({"nvJitLink runs one link at a time before CUDA ", first_parallel_nvjitlink});
  needs text;
  text.kinds = {code_kind::ptx};
  text.target = chosen.target();
  text.codegen = codegen_mode::automatic;
  const result<machine::answer> compiler = context.found.ask(*chosen.backend, text);
  if (chosen.backend->makes_whole_programs() && compiler && compiler->decided &&
      compiler->decided.version == chosen.answer.version) {
    return {};
  }
  return cat({"groups need a staged route, with ptxas ", chosen.answer.version, get_ptxas});
}

// The needs::codegen of a link. LTO compiles its result as a whole program in any case.
inline result<std::optional<codegen_mode>> codegen_needed(const link_context& context, const link_options& options,
                                                          const route& tried) {
  if (tried.uses_lto() && why_not_grouped(context, options, tried).empty()) return std::optional(options.codegen);
  const bool is_lone_ptx = tried.units.size() == 1 && tried.units[0].kind() == code_kind::ptx;
  const std::string_view option = option_for_linker(options);
  if (is_lone_ptx && option.empty()) return std::optional(options.codegen);
  if (options.codegen != codegen_mode::whole_program || tried.uses_lto()) return std::optional<codegen_mode>();
  const std::string cause = is_lone_ptx              ? cat({"the option ", option, " needs a linker"})
                            : tried.units.size() > 1 ? cat({"this link has ", tried.units.size(), " inputs"})
                                                     : tried.units[0].unit->name + " is already compiled";
  return fail(error_kind::bad_option, {"the option codegen asks for whole-program code, which takes one self-contained "
                                       "PTX or source, but ",
                                       cause, ". Leave the option out, or use LTO."});
}

// The release of the compiler of the first route that would take a lone PTX; unset unless that makes whole-program
// code.
inline std::optional<cuda_version> whole_program_compiler(const link_context& context, const link_request& request) {
  needs link;
  link.kinds = {code_kind::ptx};
  link.target = request.target;
  link.codegen = request.options.codegen;
  for (const auto& backend : context.linker.backends) {
    if (link.codegen == codegen_mode::whole_program && !backend->makes_whole_programs()) continue;
    const result<machine::answer> answer = context.found.ask(*backend, link);
    if (!answer || !answer->decided) continue;
    if (backend->makes_whole_programs()) return answer->decided.version;
    break;
  }
  return std::nullopt;
}

// Only its text can tell before it is compiled. A wrong guess costs time alone.
inline bool seems_to_have_one_kernel(const input& source, const link_options& options) {
  const std::string text = replace_all(source.content.view(), "\\\n", "");
  std::size_t kernels = 0;
  for (const std::string_view line : split(text, '\n')) {
    const bool is_directive = starts_with(trim(line), "#");
    if (is_directive && (contains(line, "__global__") || (contains(line, "include") && contains(line, "\""))))
      return false;
    for (std::string_view rest = line; contains(rest, "__global__"); rest = after(rest, "__global__")) ++kernels;
  }
  return std::max(kernels, source.source.name_expressions.size() + options.source.name_expressions.size()) == 1;
}

inline std::vector<std::string> raw_flags_for(const input& source, const link_options& options) {
  std::vector<std::string> flags = source.source.flags;
  append(flags, options.source.flags);
  return flags;
}

inline bool asks_for_linker(const input& source, const link_options& options) {
  const std::vector<std::string> words = raw_flags_for(source, options);
  const auto linkage = last_value_of(parse_nvrtc_flags(words), {"rdc", "relocatable-device-code", "dc", "device-c",
                                                                "dw", "device-w", "ewp", "extensible-whole-program"});
  return linkage || !source.needed_libraries.empty();
}

// What the only input of a link is compiled to as a whole program: a finished cubin, or PTX that may be cut. Unset if
// it must be relocatable. It is compiled once, before it is known whether it calls a runtime library.
inline std::optional<code_kind> whole_program_form(const link_context& context, const link_request& request,
                                                   const input& source) {
  const link_options& options = request.options;
  if (options.codegen == codegen_mode::relocatable || !option_for_linker(options).empty() ||
      asks_for_linker(source, options)) {
    return std::nullopt;
  }
  // A runtime library may define its variables, or call its functions.
  if (options.codegen == codegen_mode::automatic && !request.inputs.unopened().empty()) return std::nullopt;
  // A route that was asked for, or built into the linker, must get the job.
  const environment& settings = context.found.settings;
  const bool may_skip_routes = context.linker.backends.front()->is_shortcut && !context.linker.is_fixed &&
                               settings.backend.empty() && settings.mvc != mvc_mode::off && !options.lower_ptx &&
                               options.kernels.empty();
  // Only NVRTC knows what it would hand on to ptxas of a flag that jitweld does not know.
  const bool gains_from_cut = options.codegen == codegen_mode::automatic &&
                              !seems_to_have_one_kernel(source, options) &&
                              has_only_known_flags(raw_flags_for(source, options));
  if (may_skip_routes && !gains_from_cut) return code_kind::cubin;
  const std::optional<cuda_version> compiler = whole_program_compiler(context, request);
  if (may_skip_routes && (!compiler || why_not_compared(*compiler, request.target, {}))) return code_kind::cubin;
  return compiler ? std::optional(code_kind::ptx) : std::nullopt;
}

// ptxas then ignores its flag --entry.
inline bool is_for_debugger(const link_job& job) {
  const auto names_debug = [](std::string_view line) {
    return starts_with(line, ".target") && has_word(line, "debug");
  };
  return job.options.debug || any_of(job.units[0].parsed->preamble, names_debug);
}

// Settles the job's option codegen, now that its PTX is parsed. Returns the note for the plan; empty if there was no
// choice.
inline std::string settle_codegen(const route& chosen, link_job& job) {
  if (!chosen.link.codegen) return {};
  const link_unit& unit = job.units[0];
  const auto relocatable = [&](std::string_view why) {
    job.options.codegen = codegen_mode::relocatable;
    return cat({unit.name, ": relocatable code, ", why});
  };
  if (chosen.link.codegen == codegen_mode::relocatable) return relocatable("as the option codegen asks");
  if (!chosen.backend->makes_whole_programs()) {
    return relocatable(
        cat({"which can be slower. Whole-program code needs a route with ptxas ", chosen.answer.version, get_ptxas}));
  }
  if (job.options.codegen == codegen_mode::automatic && chosen.has_linker()) {
    if (const std::string why = why_not_self_contained(*unit.parsed); !why.empty()) return relocatable("as " + why);
    if (!job.options.kernels.empty() && is_for_debugger(job))
      return relocatable("as only a linker can leave kernels out of code for the debugger");
  }
  // These are still set if the module could not be pruned.
  if (!job.options.kernels.empty()) job.options.ptxas_flags.push_back("--entry=" + join(job.options.kernels, ","));
  return unit.name + ": whole-program code";
}

}  // namespace detail

JITWELD_END
