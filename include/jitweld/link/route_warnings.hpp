// What a caller should hear about a route that works.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/link/routing.hpp"
#include "jitweld/plan/known_faults.hpp"

JITWELD_BEGIN
namespace detail {

inline std::string reconvergence_text(const verdict& compiler) {
  return cat({tool_text(compiler.who, compiler.version), " may be faulty: ", reconvergence_fault});
}

// A program tells its patch level, and a library may have it in the name of its file.
inline std::optional<patch_level> patch_level_of(const toolchain& tools, const verdict& compiler) {
  for (const found_tool* found : access::state(tools)->found_tools()) {
    const std::string text = found->banner + os::file_name_of(found->path);
    const auto level = leading_number(after(text, cat({compiler.version, "."})));
    if (found->which == compiler.who && level) return static_cast<patch_level>(*level);
  }
  return std::nullopt;
}

inline std::vector<std::string> route_notes(const routing& chosen, const toolchain& tools) {
  const bool compiles = chosen.link.kinds.has(code_kind::ptx) || chosen.link.kinds.has(code_kind::ltoir);
  if (!compiles || !loses_reconvergence(chosen.answer.version, patch_level_of(tools, chosen.answer))) return {};
  return {reconvergence_text(chosen.answer)};
}

inline std::vector<diagnostic> route_warnings(const routing& chosen, const link_options& options, arch target) {
  std::vector<diagnostic> notes;
  const bool lto = chosen.link.kinds.has(code_kind::ltoir);
  if (chosen.answer.level() == support::unguaranteed) {
    notes.push_back(warning({}, {refusal_error(chosen.answer, chosen.env, chosen.link, chosen.inputs, {}).message()}));
  }
  if (chosen.way != nullptr && (lto || chosen.link.kinds.has(code_kind::ptx))) {
    const std::string_view fault = known_fault(chosen.answer.who, chosen.answer.version, target);
    if (!fault.empty())
      notes.push_back(warning({}, {tool_text(chosen.answer.who, chosen.answer.version), " may be faulty: ", fault}));
  }
  if (chosen.way == nullptr && !chosen.link.linker_option.empty()) {
    notes.push_back(
        warning(chosen.inputs.cubin, {"it is already linked, so this cannot reach it: ", chosen.link.linker_option}));
  }
  if (!lto && (options.lto || options.split_compile || options.split_compile_extended)) {
    notes.push_back(warning({}, {"this link uses no LTO-IR, so the options for LTO have no effect"}));
  }
  if (options.output == output_kind::ptx && chosen.env.driver && chosen.answer.version > *chosen.env.driver) {
    notes.push_back(
        warning({}, {"the PTX is newer than ", tool_text(tool::driver, *chosen.env.driver), ", which cannot load it"}));
  }
  const auto is_source = [](const chosen_unit& one) { return one.unit->from_source; };
  if (!is_empty(options.source) && !any_of(chosen.units, is_source)) {
    notes.push_back(warning({}, {"this link has no CUDA source, so the options for source have no effect"}));
  }
  for (const chosen_unit& one : chosen.units) {
    const std::string& name = one.unit->name;
    if (chosen.lower_to && one.code.kind == code_kind::ptx && one.code.ptx_version > *chosen.lower_to) {
      notes.push_back(warning(name, {"its PTX ISA is lowered from ", one.code.ptx_version, " to ", *chosen.lower_to}));
    }
    if (one.kind() == code_kind::fatbin) {
      notes.push_back(warning(name, {"it could not be unpacked, so it was not checked; install libzstd and liblz4"}));
    }
    const float_flags compiled_with = float_flags::of(one.code.compile_flags);
    if (!compiled_with.fma && options.fma.value_or(false)) {
      notes.push_back(warning(name, {"it was compiled with -fmad=false, but the option fma fuses its multiply-adds"}));
    }
    if (compiled_with.ftz && !options.ftz) {
      notes.push_back(
          warning(name, {"it was compiled to flush denormals, which under LTO needs the option ftz (--ftz) too"}));
    }
    const std::vector<std::string> missing = options_missing(options, one.code.kind);
    if (missing.empty() || one.unit->from_source || one.unit->hidden) continue;
    notes.push_back(
        warning(name, {"it is already ", to_string(one.code.kind), " code, so this cannot reach it: ", join(missing)}));
  }
  return notes;
}

}  // namespace detail
JITWELD_END
