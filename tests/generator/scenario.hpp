// A generated program, with a way to link it.
#pragma once

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "tests/generator/program.hpp"
#include "tests/support/reference.hpp"

namespace test::generator {

struct scenario {
  program code;
  jw::link_options options;
  std::vector<std::string> vendor_flags;         // the same options, for plain nvJitLink
  std::vector<jw::linkable_code> inputs;         // source, cubins, and PTX that is padded so that it is cut
  std::vector<jw::linkable_code> vendor_inputs;  // the same code, as PTX and cubins
  bool has_cubin = false;
  std::vector<std::string> ptxas_flags = {};  // the same options, for plain ptxas
};

inline std::string with_some_padding(std::string_view ptx, std::mt19937& random) {
  std::string padded;
  for (std::size_t at = ptx.find("\n{\n"); at != std::string_view::npos; at = ptx.find("\n{\n")) {
    padded.append(ptx.substr(0, at + 2)).append(random() % 4 == 0 ? 0 : large, ' ');
    ptx.remove_prefix(at + 2);
  }
  return padded.append(ptx);
}

// Inline assembly carries the padding through NVRTC.
inline std::string with_padded_kernels(const std::string& source) {
  const std::string_view start = "unsigned x = *p;";
  return jw::detail::replace_all(source, start, cat({start, " asm(\"/*", std::string(large, ' '), "*/\");"}));
}

// Under the first seven a module is cut, and under the others it must not be.
inline constexpr const char* flags_for_ptxas[] = {"--fmad=false",
                                                  "-O0",
                                                  "-O1",
                                                  "-O2",
                                                  "-dlcm=cg",
                                                  "--register-usage-level=8",
                                                  "--allow-expensive-optimizations=false",
                                                  "-Ofc=mid",
                                                  "--device-stack-protector=true"};

inline bool is_cut_under(const jw::link_options& options) {
  const auto is_given = [&options](const char* flag) { return jw::detail::is_listed(options.ptxas_flags, flag); };
  return !options.debug && !is_given("-Ofc=mid") && !is_given("--device-stack-protector=true");
}

inline scenario make_scenario(seed from, jw::arch target, const jw::linker_config& values = config(),
                              std::optional<shape> wanted = {}) {
  std::mt19937 random(~static_cast<std::uint32_t>(from));
  const shape form = wanted.value_or(random() % 5 < 2 ? shape::cuttable : shape::any);
  scenario made{make_program(from, form), target, {cat({"-arch=", target})}, {}, {}};
  const bool is_lone = made.code.units.size() == 1;
  const auto codegen = random() % 8;
  if (is_lone && !wanted && codegen < (form == shape::any ? 4 : 2))
    made.options.codegen = jw::codegen_mode::relocatable;
  if (is_lone && codegen == 7) made.options.codegen = jw::codegen_mode::whole_program;
  const auto mode = random() % 16;
  made.options.line_info = mode < 3;
  made.options.debug = mode == 3 && !made.code.crashes_ptxas_in_debug;
  made.options.max_registers = mode == 4 ? 64 : 0;
  if (made.options.line_info) made.vendor_flags.emplace_back("-lineinfo");
  if (made.options.debug) made.vendor_flags.emplace_back("-g");
  if (made.options.max_registers != 0) made.vendor_flags.emplace_back("-maxrregcount=64");
  made.ptxas_flags = made.vendor_flags;
  if (mode >= 5 && mode < 9) {
    const std::string flag = flags_for_ptxas[random() % std::size(flags_for_ptxas)];
    made.options.ptxas_flags = {flag};
    made.ptxas_flags.push_back(flag);
    made.vendor_flags.push_back("-Xptxas=" + flag);
  }

  for (const std::string& text : made.code.units) {
    const jw::cuda_source source{cat({"unit", made.inputs.size(), ".cu"}), with_padded_kernels(text)};
    const auto kind = random() % 10;
    if (is_lone && made.options.codegen != jw::codegen_mode::relocatable && !made.options.debug && kind < 7) {
      std::vector<std::string> flags{"-arch=compute" + to_string(target).substr(2)};
      if (made.options.line_info) flags.emplace_back("-lineinfo");
      const jw::ptx whole{source.name(), direct_nvrtc(source, jw::code_kind::ptx, flags, values)};
      made.vendor_inputs.emplace_back(whole);
      made.inputs.push_back(kind < 2 ? jw::linkable_code(source) : whole);
      break;
    }
    const auto compile = [&](jw::code_kind output) {
      return linker(values).compile({source.name(), text}, output, made.options);
    };
    // A unit whose functions do not fit its own launch bounds stays PTX, and fails in the link.
    const bool as_cubin = kind == 0 && !is_lone && !made.has_cubin && compile(jw::code_kind::cubin);
    const jw::compiled_source compiled = must(compile(as_cubin ? jw::code_kind::cubin : jw::code_kind::ptx));
    made.has_cubin = made.has_cubin || as_cubin;
    made.vendor_inputs.push_back(compiled.code());
    if (as_cubin) {
      made.inputs.push_back(compiled.code());
    } else if (kind == 1 && (!is_lone || made.options.debug || made.options.codegen == jw::codegen_mode::relocatable)) {
      made.inputs.emplace_back(jw::cuda_source{source.name(), text});
    } else {
      made.inputs.emplace_back(jw::ptx{source.name(), with_some_padding(compiled.content().view(), random)});
    }
  }
  return made;
}

// Every unit is LTO-IR, or source that becomes it.
inline scenario make_lto_scenario(seed from, jw::arch target, const jw::linker_config& values = config()) {
  std::mt19937 random(~static_cast<std::uint32_t>(from));
  const shape form = random() % 5 == 0 ? shape::any : shape::groupable;
  scenario made{make_program(from, form), target, {cat({"-arch=", target}), "-lto"}, {}, {}};
  made.options.lto = true;
  made.options.quick = random() % 5 == 0;
  for (const std::string& text : made.code.units) {
    const jw::cuda_source source{cat({"unit", made.inputs.size(), ".cu"}), with_padded_kernels(text)};
    made.vendor_inputs.push_back(must(linker(values).compile(source, jw::code_kind::ltoir, target)).code());
    made.inputs.push_back(random() % 4 == 0 ? source : made.vendor_inputs.back());
  }
  return made;
}

inline bool is_grouped(const jw::linked_image& image) { return image.plan().lto_groups != 0; }

// JITWELD_TEST_SEEDS=FIRST,COUNT overrules the count.
inline std::vector<seed> seeds(std::uint32_t count) {
  std::uint32_t first = 0;
  if (const char* given = std::getenv("JITWELD_TEST_SEEDS")) {
    first = static_cast<std::uint32_t>(std::stoul(given));
    count = static_cast<std::uint32_t>(std::stoul(std::string(jw::detail::after(given, ","))));
  }
  std::vector<seed> all;
  for (std::uint32_t i = 0; i < count; ++i) all.push_back(seed{first + i});
  return all;
}

}  // namespace test::generator
