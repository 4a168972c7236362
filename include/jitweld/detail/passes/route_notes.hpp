// What the plan says about a route: each backend's answer, and the notes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/formats/float_flags.hpp"
#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/cuda/search/driver.hpp"
#include "jitweld/detail/passes/optional_passes.hpp"
#include "jitweld/detail/releases/known_faults.hpp"

JITWELD_BEGIN
namespace detail {

inline error refusal_of(const link_route& route, const toolchain& tools) {
  std::string looked_for = missing_text(tools, route.answer.who);
  if (looked_for.empty())
    looked_for = cat({"the probe reports that ", to_string(route.answer.who), " is missing. Install it."});
  return refusal_error(route.answer, route.env, route.demands, route.limiting, looked_for);
}

inline route_report report_on(const link_route& route, const toolchain& tools) {
  const verdict& answer = route.answer;
  const std::optional<cuda_version>& driver = route.env.driver;
  route_report report{std::string(route.backend->name), answer.level(),
                      tool_text(answer.who, answer.version) + " takes every input"};
  if (answer.why != reason::none) {
    report.text = refusal_of(route, tools).message();
  } else if (!driver) {
    report.text += "; there is no driver to check against";
  } else if (answer.who != tool::driver) {
    report.text += cat({", and ", tool_text(tool::driver, *driver), " loads its code",
                        answer.version > *driver ? " through minor version compatibility" : ""});
  }
  return report;
}

inline std::string fault_text(const verdict& compiler, std::string_view fault) {
  return cat({tool_text(compiler.who, compiler.version), " may be faulty: ", fault});
}

// A program tells its patch level, and a library may have it in the name of its file.
inline std::optional<patch_level> patch_level_of(const toolchain& tools, const verdict& compiler) {
  const found_tool* searched = if_searched(tools, compiler.who);
  if (searched == nullptr) return std::nullopt;
  const std::string text = searched->banner + os::file_name_of(searched->path);
  const std::optional<std::uint64_t> level = leading_number(after(text, cat({compiler.version, "."})));
  return level ? std::optional(static_cast<patch_level>(*level)) : std::nullopt;
}

inline std::string one_link_note(std::string_view why) { return cat({"LTO runs in one link, as ", why}); }

inline void add_unit_notes(const link_context& context, const link_route& route, const selected_unit& selected,
                           std::vector<std::string>& notes) {
  const std::string& name = selected.unit->name;
  const bool is_from_fatbin = !selected.unit->entries[0].record.empty();
  if (is_from_fatbin) notes.push_back(cat({name, ": took ", entry_text(selected.code)}));
  if (!context.options.fma && !float_flags::of(selected.code.compile_flags).fma)
    notes.push_back(name + " was compiled with -fmad=false, so LTO fuses no multiply-adds");
  if (route.uses_lto() && selected.unit->is_from_source && selected.code.kind == code_kind::ptx)
    notes.push_back(name + " was compiled to PTX, so LTO-IR is not inlined into it; the option lto would do that");
}

inline std::vector<std::string> route_notes(const link_context& context, const link_route& route) {
  const std::string& first_name = route.units[0].unit->name;
  if (route.is_pass_through && !route.is_nvrtc_alone()) {
    const bool is_ptx = route.demands.kinds.has(code_kind::ptx);
    return {cat({first_name, is_ptx ? ": its PTX" : ": its finished cubin", " is returned as it is"})};
  }

  std::vector<std::string> notes;
  if (route.is_nvrtc_alone())
    notes.push_back(cat({first_name, ": whole-program code, from ", tool_text(tool::nvrtc, route.answer.version)}));
  add_if(notes, context.linker.is_fixed, "the route was fixed at compile time");
  if (route.uses_lto()) {
    if (const std::optional<std::string> why = context.linker.ltoir->why_not_grouped(context, route))
      notes.push_back(one_link_note(*why));
  }
  for (const selected_unit& selected : route.units) add_unit_notes(context, route, selected, notes);
  if (route.compiles() &&
      loses_reconvergence(route.answer.version, patch_level_of(context.config.toolchain, route.answer)))
    notes.push_back(fault_text(route.answer, reconvergence_fault));
  return notes;
}

}  // namespace detail
JITWELD_END
