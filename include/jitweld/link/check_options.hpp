// Refusing options that cannot be honoured, and putting the rest in one form.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jitweld/core/options.hpp"
#include "jitweld/core/result.hpp"
#include "jitweld/plan/environment.hpp"

JITWELD_BEGIN
namespace detail {

inline result<void> check_words(std::string_view option, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.empty()) return fail(error_kind::bad_option, {"the option ", option, " holds an empty word. Remove it."});
    if (word.find('\0') == npos) continue;
    return fail(error_kind::bad_option, {"the option ", option, " holds '", word.c_str(),
                                         "', which goes on past a NUL. Give each word on its own."});
  }
  return {};
}

// Flags that jitweld must know about, to plan, check and cache a link, have typed options.
inline result<void> check_raw_flag(std::string_view list, std::string_view flag) {
  struct owned {
    std::string_view flags;
    std::string_view option;
  };
  constexpr owned typed[] = {{" arch gpu-name ", "target"},         {" maxrregcount ", "max_registers"},
                             {" lto dlto link-time-opt ", "lto"},   {" ptx emit-ptx ", "output"},
                             {" g debug device-debug ", "debug"},   {" lineinfo generate-line-info ", "line_info"},
                             {" kernels-used e entry ", "kernels"}, {" variables-used ", "variables"}};
  if (!starts_with(flag, "-")) return {};
  const std::string word = cat({" ", before(flag.substr(starts_with(flag, "--") ? 2 : 1), "="), " "});
  for (const owned& one : typed) {
    if (!contains(one.flags, word)) continue;
    return fail(error_kind::bad_option, {list, " holds ", flag, ". Use the option ", one.option, " instead."});
  }
  if (contains(" r relocatable relocatable-link c compile-only o output-file ", word)) {
    return fail(error_kind::bad_option, {list, " holds ", flag,
                                         ", which changes the output. Remove it: jitweld makes "
                                         "finished code only, since nvJitLink's -r gives wrong code."});
  }
  return {};
}

inline result<void> check_raw_flags(std::string_view list, const std::vector<std::string>& flags) {
  if (auto good = check_words(list, flags); !good) return good;
  for (const std::string& flag : flags) {
    if (auto good = check_raw_flag(list, flag); !good) return good;
  }
  return {};
}

// NVRTC takes each of these without a word.
inline result<void> check_nvrtc_flags(const std::vector<std::string>& flags, code_kind output) {
  for (const std::string& flag : flags) {
    const std::string_view word = trim(flag);
    if (!starts_with(word, "-")) continue;
    const std::string_view name = word.substr(starts_with(word, "--") ? 2 : 1);
    const auto is = [key = name.substr(0, name.find_first_of("= "))](const std::vector<std::string>& names) {
      return is_listed(names, key);
    };
    const auto refused = [&flag](std::string_view why) {
      return fail(error_kind::bad_option, {"the flags for NVRTC hold ", flag, ", which ", why});
    };
    if (output != code_kind::cubin && is({"maxrregcount"})) {
      return refused("has no effect before the link. Use the option max_registers (--max-registers).");
    }
    if (output != code_kind::cubin && is({"ptxas-options", "Xptxas"})) {
      return refused("has no effect before the link. Use the option ptxas_flags (--ptxas-flag).");
    }
    if (output != code_kind::ltoir && is({"dlink-time-opt", "dlto"})) {
      return refused("changes the kind of output. Use the option lto (--lto), or ask compile() for ltoir.");
    }
    if (is({"optix-ir", "tile-only", "fdevice-syntax-only"}))
      return refused("gives no code that can be linked. Remove it.");
  }
  return {};
}

inline result<link_options> checked_options(const link_options& given) {
  link_options options = given;
  options.linker_flags.clear();
  // Under a staged backend the linker compiles no PTX, so these must go to the compiler.
  for (const std::string& flag : given.linker_flags) {
    const bool for_ptxas = starts_with(flag, "-Xptxas=");
    add_to(for_ptxas ? options.ptxas_flags : options.linker_flags, for_ptxas ? after(flag, "=") : flag);
  }
  if (auto good = check_raw_flags("ptxas_flags", options.ptxas_flags); !good) return good.error();
  if (auto good = check_raw_flags("linker_flags", options.linker_flags); !good) return good.error();
  if (auto good = check_words("kernels", options.kernels); !good) return good.error();
  if (auto good = check_words("variables", options.variables); !good) return good.error();
  if (options.max_registers > 255) {
    return fail(error_kind::bad_option,
                {"max_registers is ", options.max_registers, ". Give at most 255, or 0 for no limit."});
  }
  if (options.target && !parse_arch(to_string(*options.target))) {
    return fail(error_kind::unsupported_arch, {*options.target, " is not an architecture. Name one such as sm_90."});
  }
  if (options.time) options.use_cache = false;
  return options;
}

inline void note_special_options(const link_options& options, needs& link) {
  if (!options.ptxas_flags.empty()) link.ptxas_option = "ptxas_flags";
  if (!options.linker_flags.empty()) link.linker_option = "linker_flags";
  if (!options.variables.empty()) link.linker_option = "variables";
  if (options.remove_unused_variables) link.linker_option = "remove_unused_variables";
  if (options.time) link.nvjitlink_option = "time";
  if (options.split_compile) link.nvjitlink_option = "split_compile";
  if (options.split_compile_extended) link.nvjitlink_option = "split_compile_extended";
}

// The options in use that cannot change code of this kind, which is already compiled that far.
inline std::vector<std::string> options_missing(const link_options& options, code_kind kind) {
  std::vector<std::string> names;
  // nvJitLink takes this one for LTO-IR, but the choice was made when the IR was compiled.
  add_if(names, options.precise_sqrt.has_value(), "precise_sqrt");
  if (kind == code_kind::ltoir) return names;
  add_if(names, options.ftz.has_value(), "ftz");
  add_if(names, options.precise_division.has_value(), "precise_division");
  add_if(names, options.fma.has_value(), "fma");
  if (kind == code_kind::ptx) return names;
  add_if(names, options.max_registers != 0, "max_registers");
  add_if(names, !options.optimize, "optimize");
  add_if(names, options.debug, "debug");
  add_if(names, options.line_info, "line_info");
  add_if(names, !options.ptxas_flags.empty(), "ptxas_flags");
  return names;
}

// The options in use that compiling CUDA source to this kind leaves to the link.
inline std::vector<std::string> options_left_to_link(const link_options& options, code_kind output) {
  std::vector<std::string> names;
  add_if(names, options.output != output_kind::cubin, "output");
  add_if(names, !options.kernels.empty(), "kernels");
  add_if(names, !options.variables.empty(), "variables");
  add_if(names, options.remove_unused_variables, "remove_unused_variables");
  add_if(names, options.lower_ptx, "lower_ptx");
  add_if(names, options.split_compile.has_value(), "split_compile");
  add_if(names, options.split_compile_extended.has_value(), "split_compile_extended");
  add_if(names, options.verbose, "verbose");
  add_if(names, options.time, "time");
  add_if(names, !options.linker_flags.empty(), "linker_flags");
  add_if(names, output != code_kind::ltoir && options.lto, "lto");
  add_if(names, output != code_kind::ltoir && options.lto_only, "lto_only");
  if (output == code_kind::cubin) return names;
  add_if(names, options.max_registers != 0, "max_registers");
  add_if(names, !options.optimize, "optimize");
  add_if(names, !options.ptxas_flags.empty(), "ptxas_flags");
  return names;
}

inline bool is_empty(const source_options& source) {
  return source.include_dirs.empty() && source.defines.empty() && source.headers.empty() &&
         source.name_expressions.empty() && source.flags.empty();
}

}  // namespace detail

JITWELD_END
