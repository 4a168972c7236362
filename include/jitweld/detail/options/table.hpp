// One row for each field of link_options. The cache key, the dump, the warnings and the command line all read it.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/api/options.hpp"

JITWELD_BEGIN
namespace detail {

// Where an option acts. The first four make up the key of a link.
enum phase_set : unsigned {
  nowhere = 0,
  in_front_end = 1,  // NVRTC
  in_optimiser = 2,  // LTO
  in_assembler = 4,  // ptxas
  in_linker = 8,
  chooses_lto = 16,
  of_sources = 32,  // a compiled source has a key of its own
  in_engine = 64,
  before_ptx = 128,    // under LTO it shapes the PTX, so each group of kernels is optimised with it
  only_for_lto = 256,  // it draws a warning in any other link
  anywhere = ~0U,
};

constexpr phase_set operator|(phase_set x, phase_set y) { return phase_set{static_cast<unsigned>(x) | y}; }

using option_values = std::vector<std::string>;

// A field's value as text, and back. A switch is "true" or "false".
inline option_values values_of(bool value) { return {value ? "true" : "false"}; }
inline option_values values_of(unsigned value) { return {std::to_string(value)}; }
inline option_values values_of(arch value) { return {to_string(value)}; }
inline option_values values_of(output_kind value) { return {value == output_kind::ptx ? "ptx" : "cubin"}; }
inline option_values values_of(codegen_mode value) { return {std::string(to_string(value))}; }
inline option_values values_of(language_standard value) { return {to_string(value)}; }
inline option_values values_of(const option_values& list) { return list; }
template <class T>
option_values values_of(const std::optional<T>& value) {
  return value ? values_of(*value) : option_values();
}

inline bool set_from(const std::string& text, bool& value) {
  value = text == "true";
  return true;
}
inline bool set_from(const std::string& text, unsigned& value) {
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  return fault == std::errc() && end == text.data() + text.size();
}
inline bool set_from(const std::string& text, arch& value) {
  value = parse_arch(text).value_or(arch{});
  return value != arch{};
}
inline bool set_from(const std::string& text, output_kind& value) {
  value = text == "ptx" ? output_kind::ptx : output_kind::cubin;
  return text == "ptx" || text == "cubin";
}
inline bool set_from(const std::string& text, codegen_mode& value) {
  for (const codegen_mode mode : {codegen_mode::automatic, codegen_mode::whole_program, codegen_mode::relocatable}) {
    if (text == to_string(mode)) value = mode;
  }
  return text == to_string(value);
}
inline bool set_from(const std::string& text, language_standard& value) {
  value = language_standards[0];
  for (const language_standard standard : language_standards) {
    if (text == to_string(standard)) value = standard;
  }
  return text == to_string(value);
}
inline bool set_from(const std::string& text, option_values& list) {
  list.push_back(text);
  return true;
}
template <class T>
bool set_from(const std::string& text, std::optional<T>& value) {
  return set_from(text, value.emplace());
}

struct option_field {
  option_values (*get)(const link_options&);       // nothing if it has its default
  bool (*set)(link_options&, const std::string&);  // false for a wrong value; a list gains an item
  bool has_both_flags;                             // --NAME and --no-NAME
  bool is_list;
};

inline const link_options& default_options() {
  static const auto& defaults = *new link_options;  // never destroyed, as a link may run during exit
  return defaults;
}

// `Path` is a member of link_options, or `source` and a member of that.
template <auto... Path>
inline constexpr option_field field_at{
    [](const link_options& options) {
      return (options.*....*Path) == (default_options().*....*Path) ? option_values() : values_of((options.*....*Path));
    },
    [](link_options& options, const std::string& text) { return set_from(text, (options.*....*Path)); },
    std::is_same_v<decltype((std::declval<link_options&>().*....*Path)), std::optional<bool>&>,
    std::is_same_v<decltype((std::declval<link_options&>().*....*Path)), option_values&>};

struct option_row {
  std::string_view name;
  option_field field;
  phase_set phases;
  std::string_view flag;   // a switch that starts with --no- sets its field to false
  std::string_view value;  // as the help shows it; empty for a switch
  std::string_view help;
  std::string_view raw_flags = {};  // the vendor's spellings, each between spaces; they are refused as raw flags
  std::string_view needs::* only_with = nullptr;  // set if only some tools honour it

  bool is_set(const link_options& options) const { return !field.get(options).empty(); }
  bool acts(phase_set where) const { return (phases & where) != 0; }
};

// clang-format off
inline constexpr option_row option_table[] = {
    {"target", field_at<&link_options::target>, in_engine, "--arch", "sm_90a",
     "the target; by default the first device's", " arch gpu-name "},
    {"output", field_at<&link_options::output>, in_linker, "--emit", "cubin|ptx",
     "the kind of output", " ptx emit-ptx "},
    {"codegen", field_at<&link_options::codegen>, in_linker, "--codegen", "MODE",
     "the kind of machine code: automatic, whole-program or relocatable"},
    {"kernels", field_at<&link_options::kernels>, in_linker, "--kernel", "NAME",
     "keep only this kernel; may be repeated", " kernels-used e entry "},
    {"remove_unused_variables", field_at<&link_options::remove_unused_variables>, in_linker,
     "--remove-unused-variables", "", "remove the variables that no device code uses", "", &needs::linker_option},
    {"variables", field_at<&link_options::variables>, in_linker, "--variable", "NAME",
     "a variable that the host uses, so that the rest may go; may be repeated", " variables-used ",
     &needs::linker_option},
    {"max_registers", field_at<&link_options::max_registers>, in_assembler | before_ptx, "--max-registers", "N",
     "the register limit; 0 for none", " maxrregcount "},
    {"optimize", field_at<&link_options::optimize>, in_assembler | before_ptx, "--no-optimize", "", "compile at -O0"},
    {"debug", field_at<&link_options::debug>, in_front_end | in_assembler | before_ptx, "--debug", "",
     "full debug information", " g debug device-debug "},
    {"line_info", field_at<&link_options::line_info>, in_front_end | in_assembler | before_ptx, "--lineinfo", "",
     "line information", " lineinfo generate-line-info "},
    {"lower_ptx", field_at<&link_options::lower_ptx>, in_linker, "--lower-ptx", "",
     "lower a PTX version that is too new for the tool"},
    {"lto", field_at<&link_options::lto>, chooses_lto | only_for_lto, "--lto", "",
     "compile CUDA source to LTO-IR", " lto dlto link-time-opt "},
    {"lto_only", field_at<&link_options::lto_only>, chooses_lto, "--lto-only", "",
     "leave out the inputs that have no LTO-IR"},
    {"quick", field_at<&link_options::quick>, in_engine | only_for_lto, "--quick", "",
     "compile each LTO-IR input alone, to a cached cubin: a sooner link, and slower kernels"},
    {"split_compile_extended", field_at<&link_options::split_compile_extended>, in_linker | only_for_lto,
     "--split-compile-extended", "N", "threads for all of LTO; changes the machine code, and can crash", "",
     &needs::nvjitlink_option},
    {"split_compile", field_at<&link_options::split_compile>, in_linker | only_for_lto, "--split-compile", "N",
     "threads for the LTO optimiser; changes the machine code", "", &needs::nvjitlink_option},
    {"ftz", field_at<&link_options::ftz>, in_front_end | in_optimiser | before_ptx,
     "--ftz", "", "flush denormals to zero"},
    {"fma", field_at<&link_options::fma>, in_front_end | in_optimiser | before_ptx,
     "--fma", "", "fuse multiplies and adds"},
    {"precise_division", field_at<&link_options::precise_division>, in_front_end | in_optimiser | before_ptx,
     "--precise-division", "", "IEEE division"},
    // nvJitLink takes this one for LTO-IR, but the choice was made when the IR was compiled.
    {"precise_sqrt", field_at<&link_options::precise_sqrt>, in_front_end | before_ptx,
     "--precise-sqrt", "", "IEEE square root"},
    {"source.include_dirs", field_at<&link_options::source, &source_options::include_dirs>, of_sources, "-I", "DIR",
     "an include folder for CUDA source"},
    {"source.defines", field_at<&link_options::source, &source_options::defines>, of_sources, "-D", "NAME[=VALUE]",
     "a macro for CUDA source"},
    {"source.name_expressions", field_at<&link_options::source, &source_options::name_expressions>, of_sources,
     "--name-expression", "TEXT", "instantiate a template kernel of the source, as in 'fill<int>'"},
    {"source.standard", field_at<&link_options::source, &source_options::standard>, of_sources, "--std", "c++20",
     "the language standard of CUDA source"},
    {"source.fast_math", field_at<&link_options::source, &source_options::fast_math>, of_sources, "--fast-math", "",
     "fast, approximate maths in CUDA source"},
    {"source.default_device", field_at<&link_options::source, &source_options::default_device>, of_sources,
     "--default-device", "", "a function without an execution space is a device function"},
    {"source.standard_headers", field_at<&link_options::source, &source_options::standard_headers>, of_sources,
     "--no-standard-headers", "", "leave out jitweld's <cstdint>, <type_traits> and the rest"},
    {"source.flags", field_at<&link_options::source, &source_options::flags>, of_sources, "--nvrtc-flag", "FLAG",
     "passed to NVRTC"},
    {"ptxas_flags", field_at<&link_options::ptxas_flags>, in_assembler, "--ptxas-flag", "FLAG",
     "passed to the PTX compiler", "", &needs::ptxas_option},
    {"linker_flags", field_at<&link_options::linker_flags>, in_linker, "--linker-flag", "FLAG",
     "passed to nvJitLink or nvlink", "", &needs::linker_option},
    {"verbose", field_at<&link_options::verbose>, in_linker, "--verbose", "", "print the kernels and the vendor's log"},
    {"time", field_at<&link_options::time>, in_linker, "--time", "", "print nvJitLink's timings", "",
     &needs::nvjitlink_option},
    {"use_cache", field_at<&link_options::use_cache>, in_engine, "--no-cache", "", "use no cache"},
    {"isolate", field_at<&link_options::isolate>, in_engine | before_ptx, "--isolate", "",
     "call NVRTC and nvJitLink in a worker process, so that their crash is an error"},
};
// clang-format on

// The names of the options in use that act in one of the phases `in`, and in none of `but_not_in`.
inline std::vector<std::string> options_acting(const link_options& options, phase_set in,
                                               phase_set but_not_in = nowhere) {
  std::vector<std::string> names;
  for (const option_row& row : option_table)
    add_if(names, row.acts(in) && !row.acts(but_not_in) && row.is_set(options), row.name);
  return names;
}

// Adds the options of these phases to `to`. A list gains the items, and a value that is set there already stays.
inline void add_options(link_options& to, const link_options& from, phase_set phases) {
  for (const option_row& row : option_table) {
    if (!row.acts(phases) || (row.is_set(to) && !row.field.is_list)) continue;
    for (const std::string& value : row.field.get(from)) row.field.set(to, value);
  }
}

// The words of a command line that gives the options of these phases.
inline std::vector<std::string> flags_of(const link_options& options, phase_set phases) {
  std::vector<std::string> words;
  for (const option_row& row : option_table) {
    for (const std::string& value : row.acts(phases) ? row.field.get(options) : option_values()) {
      words.push_back(row.field.has_both_flags && value == "false" ? cat({"--no-", row.flag.substr(2)})
                                                                   : std::string(row.flag));
      add_if(words, !row.value.empty(), value);
    }
  }
  return words;
}

inline std::vector<std::string> flags_of(const source_options& source) {
  link_options options;
  options.source = source;
  return flags_of(options, of_sources);
}

// Whether CUDA source is to become LTO-IR, even if no other input is.
inline bool asks_for_lto(const link_options& options) {
  return options.lto || options.lto_only || options.output == output_kind::ptx;
}

}  // namespace detail

JITWELD_END
