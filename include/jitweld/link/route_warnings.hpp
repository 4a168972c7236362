// What a caller should hear about a route that works.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/link/routing.hpp"

JITWELD_BEGIN
namespace detail {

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
    const std::vector<std::string> missing = options_missing(options, one.code.kind);
    if (missing.empty() || one.unit->from_source || one.unit->hidden) continue;
    notes.push_back(
        warning(name, {"it is already ", to_string(one.code.kind), " code, so this cannot reach it: ", join(missing)}));
  }
  return notes;
}

}  // namespace detail
JITWELD_END
