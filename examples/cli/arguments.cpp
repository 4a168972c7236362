#include "examples/cli/arguments.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

namespace cli {
namespace {

using text = const std::string&;

template <class Number>
bool to_number(text value, Number& into) {
  unsigned number = 0;
  const auto [end, fault] = std::from_chars(value.data(), value.data() + value.size(), number);
  into = number;
  return fault == std::errc() && end == value.data() + value.size();
}

template <class Place, class Value>
bool set(Place& place, const Value& value) {
  place = value;
  return true;
}

bool add(std::vector<std::string>& list, text value) {
  list.push_back(value);
  return true;
}

bool is_one_of(text value, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), value) != words.end();
}

struct option {
  std::string_view name;
  std::string_view value;  // empty for a switch
  std::string_view help;
  bool (*apply)(arguments&, text);  // false for a wrong value
};

// clang-format off
constexpr option options[] = {
    {"-o", "FILE", "the output, written whole or not at all; without it the link is only reported",
     [](arguments& a, text v) { return set(a.output, v); }},
    {"--arch", "sm_90a", "the target; by default the first device's",
     [](arguments& a, text v) { return (a.options.target = jw::parse_arch(v)).has_value(); }},
    {"--backend", "auto|nvjitlink|ptxas|ptxcompiler|driver|nvlink", "the route",
     [](arguments& a, text v) {
       return is_one_of(a.backend = v, {"auto", "nvjitlink", "ptxas", "ptxcompiler", "driver", "nvlink"});
     }},
    {"--toolkit", "DIR", "use only the CUDA libraries and programs under DIR; may be repeated",
     [](arguments& a, text v) { return add(a.toolkits, v); }},
    {"--jobs", "N", "the most pieces compiled at once; 0 for all cores",
     [](arguments& a, text v) { return to_number(v, a.jobs); }},
    {"--cache", "DIR", "the cache folder", [](arguments& a, text v) { return set(a.cache_directory, v); }},
    {"--no-cache", "", "use no cache", [](arguments& a, text) { return set(a.options.use_cache, false); }},
    {"--emit", "cubin|ptx", "the kind of output; ptx needs LTO-IR or CUDA source",
     [](arguments& a, text v) {
       a.options.output = v == "ptx" ? jw::output_kind::ptx : jw::output_kind::cubin;
       return is_one_of(v, {"cubin", "ptx"});
     }},
    {"--kernel", "NAME", "keep only this kernel; may be repeated",
     [](arguments& a, text v) { return add(a.options.kernels, v); }},
    {"--variable", "NAME", "a variable that the host uses, so that the rest may go; may be repeated",
     [](arguments& a, text v) { return add(a.options.variables, v); }},
    {"--remove-unused-variables", "", "remove the variables that no device code uses",
     [](arguments& a, text) { return set(a.options.remove_unused_variables, true); }},
    {"--max-registers", "N", "the register limit; 0 for none",
     [](arguments& a, text v) { return to_number(v, a.options.max_registers); }},
    {"--no-optimize", "", "compile at -O0", [](arguments& a, text) { return set(a.options.optimize, false); }},
    {"--debug", "", "full debug information", [](arguments& a, text) { return set(a.options.debug, true); }},
    {"--lineinfo", "", "line information", [](arguments& a, text) { return set(a.options.line_info, true); }},
    {"--lower-ptx", "", "lower a PTX version that is too new for the tool",
     [](arguments& a, text) { return set(a.options.lower_ptx, true); }},
    {"--lto", "", "compile CUDA source to LTO-IR", [](arguments& a, text) { return set(a.options.lto, true); }},
    {"--lto-only", "", "leave out the inputs that have no LTO-IR",
     [](arguments& a, text) { return set(a.options.lto_only, true); }},
    {"--split-compile", "N", "threads for the LTO optimiser; changes the machine code",
     [](arguments& a, text v) { return to_number(v, a.options.split_compile); }},
    {"--split-compile-extended", "N", "the same, faster, and with more change",
     [](arguments& a, text v) { return to_number(v, a.options.split_compile_extended); }},
    {"--ftz", "", "flush denormals to zero", [](arguments& a, text) { return set(a.options.ftz, true); }},
    {"--no-ftz", "", "", [](arguments& a, text) { return set(a.options.ftz, false); }},
    {"--fma", "", "fuse multiplies and adds", [](arguments& a, text) { return set(a.options.fma, true); }},
    {"--no-fma", "", "", [](arguments& a, text) { return set(a.options.fma, false); }},
    {"--precise-division", "", "IEEE division",
     [](arguments& a, text) { return set(a.options.precise_division, true); }},
    {"--no-precise-division", "", "", [](arguments& a, text) { return set(a.options.precise_division, false); }},
    {"--precise-sqrt", "", "IEEE square root", [](arguments& a, text) { return set(a.options.precise_sqrt, true); }},
    {"--no-precise-sqrt", "", "", [](arguments& a, text) { return set(a.options.precise_sqrt, false); }},
    {"-I", "DIR", "an include folder for CUDA source",
     [](arguments& a, text v) { return add(a.options.source.include_dirs, v); }},
    {"-D", "NAME[=VALUE]", "a macro for CUDA source",
     [](arguments& a, text v) { return add(a.options.source.defines, v); }},
    {"--name-expression", "TEXT", "instantiate a template kernel of the source, as in 'fill<int>'",
     [](arguments& a, text v) { return add(a.options.source.name_expressions, v); }},
    {"--nvrtc-flag", "FLAG", "passed to NVRTC", [](arguments& a, text v) { return add(a.options.source.flags, v); }},
    {"--ptxas-flag", "FLAG", "passed to the PTX compiler",
     [](arguments& a, text v) { return add(a.options.ptxas_flags, v); }},
    {"--linker-flag", "FLAG", "passed to nvJitLink or nvlink",
     [](arguments& a, text v) { return add(a.options.linker_flags, v); }},
    {"--verbose", "", "print the kernels and the vendor's log",
     [](arguments& a, text) { return set(a.options.verbose, true); }},
    {"--time", "", "print nvJitLink's timings", [](arguments& a, text) { return set(a.options.time, true); }},
    {"--explain", "", "print the plan", [](arguments& a, text) { return set(a.explain, true); }},
    {"--json", "", "machine-readable output", [](arguments& a, text) { return set(a.json, true); }},
};
// clang-format on

jw::error wrong(const std::string& message) { return {jw::error_kind::bad_option, message}; }

// Takes "--name value", "--name=value", "-I dir" and "-Idir". Advances `at` past a separate value.
jw::result<void> parse_option(const std::vector<std::string>& words, std::size_t& at, arguments& into) {
  const std::string& word = words[at];
  const bool is_long = word[1] == '-';
  const std::string name = word.substr(0, is_long ? word.find('=') : 2);
  const auto* known =
      std::find_if(std::begin(options), std::end(options), [&](const option& one) { return one.name == name; });
  if (known == std::end(options)) return wrong("unknown option " + word);
  const bool applies = into.what == command::link || name == "--json" ||
                       (into.what == command::doctor &&
                        is_one_of(name, {"--arch", "--backend", "--toolkit", "--cache", "--no-cache", "--explain"}));
  if (!applies) return wrong(name + " does not apply to " + words[0]);

  std::string value;
  if (word.size() > name.size()) {
    if (known->value.empty()) return wrong(name + " takes no value");
    value = word.substr(name.size() + (is_long ? 1 : 0));
  } else if (!known->value.empty() && at + 1 < words.size()) {
    value = words[++at];
  }
  if (value.empty() != known->value.empty()) return wrong(name + " needs a value: " + std::string(known->value));
  if (!known->apply(into, value)) return wrong(name + " takes " + std::string(known->value) + ", not '" + value + "'");
  return {};
}

}  // namespace

jw::result<arguments> parse(const std::vector<std::string>& words) {
  arguments parsed;
  if (words.empty()) return wrong("no command is given");
  if (is_one_of(words[0], {"help", "--help", "-h"})) return parsed;
  if (!is_one_of(words[0], {"link", "inspect", "doctor", "--version"})) return wrong("unknown command " + words[0]);
  parsed.what = words[0] == "link"      ? command::link
                : words[0] == "inspect" ? command::inspect
                : words[0] == "doctor"  ? command::doctor
                                        : command::version;

  bool only_files = false;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (only_files || words[at].size() < 2 || words[at][0] != '-') {
      parsed.files.push_back(words[at]);
    } else if (words[at] == "--") {
      only_files = true;
    } else if (is_one_of(words[at], {"--help", "-h"})) {
      return arguments{};
    } else if (auto taken = parse_option(words, at, parsed); !taken) {
      return taken.error();
    }
  }
  const bool takes_files = parsed.what == command::link || parsed.what == command::inspect;
  if (takes_files == parsed.files.empty())
    return wrong(words[0] + (takes_files ? " needs at least one file" : " takes no file"));
  return parsed;
}

std::string usage() {
  std::string all =
      "usage: jitweld link [OPTIONS] FILE...    link device code; kinds come from content, CUDA source from .cu\n"
      "       jitweld inspect [--json] FILE...  kind, producer, architectures, PTX ISA and symbols\n"
      "       jitweld doctor [OPTIONS]          driver, devices, tools and the route that would be taken\n\n";
  for (const option& one : options) {
    std::string line = "  " + std::string(one.name) + " " + std::string(one.value);
    if (!one.help.empty()) line += line.size() < 30 ? std::string(30 - line.size(), ' ') : "\n" + std::string(30, ' ');
    all += line + std::string(one.help) + "\n";
  }
  return all + "\nExit status: 0 on success, 1 on an error, 2 for wrong usage.\n";
}

}  // namespace cli
