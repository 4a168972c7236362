// What a caller should hear about a route: the reports and notes of the plan, and the warnings.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/code/formats/float_flags.hpp"
#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/detail/cuda/calls/flags.hpp"
#include "jitweld/detail/options/table.hpp"
#include "jitweld/detail/passes/codegen.hpp"
#include "jitweld/detail/releases/known_faults.hpp"

JITWELD_BEGIN
namespace detail {

inline error refusal_of(const route& tried, const toolchain& tools) {
  std::string looked_for = missing_text(tools, tried.answer.who);
  if (looked_for.empty())
    looked_for = cat({"the probe reports that ", to_string(tried.answer.who), " is missing. Install it."});
  return refusal_error(tried.answer, tried.env, tried.link, tried.limiting, looked_for);
}

inline route_report report_on(const route& tried, const toolchain& tools) {
  route_report report{std::string(tried.backend->name), tried.answer.level(),
                      tool_text(tried.answer.who, tried.answer.version) + " takes every input"};
  const std::optional<cuda_version>& driver = tried.env.driver;
  if (tried.answer.why != reason::none) {
    report.text = refusal_of(tried, tools).message();
  } else if (!driver) {
    report.text += "; there is no driver to check against";
  } else if (tried.answer.who != tool::driver) {
    report.text += cat({", and ", tool_text(tool::driver, *driver), " loads its code",
                        tried.answer.version > *driver ? " through minor version compatibility" : ""});
  }
  return report;
}

inline std::string fault_text(const verdict& compiler, std::string_view fault) {
  return cat({tool_text(compiler.who, compiler.version), " may be faulty: ", fault});
}

// A program tells its patch level, and a library may have it in the name of its file.
inline std::optional<patch_level> patch_level_of(const toolchain& tools, const verdict& compiler) {
  const found_tool* found = if_searched(tools, compiler.who);
  const std::string text = found == nullptr ? "" : found->banner + os::file_name_of(found->path);
  const std::optional<std::uint64_t> level = leading_number(after(text, cat({compiler.version, "."})));
  return level ? std::optional(static_cast<patch_level>(*level)) : std::nullopt;
}

inline std::vector<std::string> route_notes(const link_context& context, const link_request& request,
                                            const route& chosen) {
  if (chosen.is_pass_through && !chosen.is_nvrtc_alone())
    return {
        cat({chosen.units[0].unit->name, chosen.link.kinds.has(code_kind::ptx) ? ": its PTX" : ": its finished cubin",
             " is returned as it is"})};
  std::vector<std::string> notes;
  if (chosen.is_nvrtc_alone())
    notes.push_back(
        cat({chosen.limiting.cubin, ": whole-program code, from ", tool_text(tool::nvrtc, chosen.answer.version)}));
  add_if(notes, context.linker.is_fixed, "the route was fixed at compile time");
  if (chosen.uses_lto() && !chosen.link.codegen)
    notes.push_back(one_link_note(why_not_grouped(context, request.options, chosen)));
  for (const selected_unit& one : chosen.units) {
    const std::string& name = one.unit->name;
    if (!one.unit->entries[0].record.empty()) notes.push_back(cat({name, ": took ", entry_text(one.code)}));
    if (!request.options.fma && !float_flags::of(one.code.compile_flags).fma)
      notes.push_back(name + " was compiled with -fmad=false, so LTO fuses no multiply-adds");
    if (chosen.uses_lto() && one.unit->is_from_source && one.code.kind == code_kind::ptx)
      notes.push_back(name + " was compiled to PTX, so LTO-IR is not inlined into it; the option lto would do that");
  }
  if (chosen.compiles() &&
      loses_reconvergence(chosen.answer.version, patch_level_of(context.config.toolchain, chosen.answer))) {
    notes.push_back(fault_text(chosen.answer, reconvergence_fault));
  }
  return notes;
}

inline void add_unit_warnings(const selected_unit& one, const route& chosen, const link_options& options,
                              std::vector<diagnostic>& notes) {
  const auto warn = [&](std::initializer_list<text_piece> message) {
    notes.push_back(warning(one.unit->name, message));
  };
  const code_kind kind = one.code.kind;
  if (chosen.lower_to && kind == code_kind::ptx && one.code.ptx_version > *chosen.lower_to)
    warn({"its PTX ISA is lowered from ", one.code.ptx_version, " to ", *chosen.lower_to});
  if (one.kind() == code_kind::fatbin && kind != code_kind::ltoir)
    warn({"it could not be unpacked, so it was not checked; install libzstd and liblz4"});
  const float_flags compiled_with = float_flags::of(one.code.compile_flags);
  if (!compiled_with.fma && options.fma.value_or(false))
    warn({"it was compiled with -fmad=false, but the option fma fuses its multiply-adds"});
  if (!compiled_with.precise_division && chosen.uses_lto() && chosen.options.precise_division.value_or(true))
    warn(
        {"it was compiled with -prec-div=false, but LTO has one kind of division for a link, and this one's is "
         "precise"});
  const std::vector<std::string> for_ptxas = own_flags_of(one.code.ptxas_flags, options);
  if (chosen.loses_unit_flags && !for_ptxas.empty())
    warn({"the route ", chosen.backend->name, " cannot give it ", join(for_ptxas, " "),
          " as NVRTC would. Use a route with ptxas"});
  if (compiled_with.ftz && !options.ftz)
    warn({"it was compiled to flush denormals, which under LTO needs the option ftz (--ftz) too"});
}

// `options` is the caller's.
inline std::vector<diagnostic> route_warnings(const link_context& context, const route& chosen,
                                              const link_options& options) {
  std::vector<diagnostic> notes = chosen.unlinked.warnings;
  for (const std::string& name : chosen.unlinked.left_out)
    notes.push_back(warning(name, {"it is left out: it holds no device code that was built with -rdc=true"}));
  const auto warn = [&notes](std::initializer_list<text_piece> message) { notes.push_back(warning({}, message)); };
  const found_tool* ptxas = if_searched(context.config.toolchain, tool::ptxas);
  if (context.excluded.shortcuts) {
    warn({"it was linked in this process, which is slower, as ", context.config.record->child_fault.get()->message()});
  } else if (ptxas != nullptr && ptxas->shortage != 0 && !ptxas->version) {
    warn({"it was linked in this process, which is slower, as ", ptxas->missing});
  }
  if (chosen.answer.level() == support::unguaranteed) warn({refusal_of(chosen, context.config.toolchain).message()});
  const std::string_view fault = known_fault(chosen.answer.who, chosen.answer.version, chosen.target());
  if (chosen.compiles() && !fault.empty()) warn({fault_text(chosen.answer, fault)});
  if (chosen.is_pass_through && !chosen.link.linker_option.empty()) {
    notes.push_back(
        warning(chosen.limiting.cubin, {"it is already linked, so this cannot reach it: ", chosen.link.linker_option}));
  }
  if (!chosen.uses_lto() && !context.plan.quick &&
      (options.lto || options.quick || options.split_compile || options.split_compile_extended))
    warn({"this link uses no LTO-IR, so the options for LTO have no effect"});
  if (options.output == output_kind::ptx && chosen.env.driver && chosen.answer.version > *chosen.env.driver) {
    warn({"the PTX is newer than ", tool_text(tool::driver, *chosen.env.driver), ", which cannot load it"});
  }
  const bool has_source_options = !options.source.headers.empty() || !options.source.bundles.empty() ||
                                  !options_acting(options, of_sources).empty();
  if (has_source_options && !any_of(chosen.units, [](const selected_unit& one) { return one.unit->is_from_source; })) {
    warn({"this link has no CUDA source, so the options for source have no effect"});
  }

  // The options in use that act only in phases that code of each kind has passed.
  constexpr phase_set compilers = in_front_end | in_optimiser | in_assembler;
  const std::map<code_kind, std::string> too_late{
      {code_kind::ltoir, join(options_acting(options, compilers, in_optimiser | in_assembler))},
      {code_kind::ptx, join(options_acting(options, compilers, in_assembler))},
      {code_kind::cubin, join(options_acting(options, compilers))}};
  for (const selected_unit& one : chosen.units) {
    add_unit_warnings(one, chosen, options, notes);
    const std::string& names = too_late.at(one.code.kind);
    if (names.empty() || one.unit->is_from_source || one.unit->is_lowered || one.unit->is_device_runtime) continue;
    notes.push_back(warning(one.unit->name,
                            {"it is already ", to_string(one.code.kind), " code, so this cannot reach it: ", names}));
  }
  return notes;
}

}  // namespace detail

JITWELD_END
