#include "src/cli/arguments.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include "jitweld/detail/option_table.hpp"

namespace cli {
namespace {

using text = const std::string&;

template <class Place, class Value>
bool set(Place& place, const Value& value) {
  place = value;
  return true;
}

bool is_one_of(text value, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), value) != words.end();
}

struct option {
  std::string name;
  std::string_view value;  // empty for a switch
  std::string_view help;
  std::function<bool(arguments&, text)> apply;  // false for a wrong value
};

void add_link_options(std::vector<option>& all) {
  for (const jw::detail::option_row& row : jw::detail::option_table) {
    const auto add_flag = [&](const std::string& flag, std::string_view help) {
      const std::string as_switch = flag.rfind("--no-", 0) == 0 ? "false" : "true";
      all.push_back({flag, row.value, help, [&row, as_switch](arguments& a, text v) {
                       return row.field.set(a.options, row.value.empty() ? as_switch : v);
                     }});
    };
    add_flag(std::string(row.flag), row.help);
    if (row.field.has_both_flags) add_flag("--no-" + std::string(row.flag.substr(2)), "");
  }
}

std::vector<option> all_options() {
  // clang-format off
  std::vector<option> all{
      {"-o", "FILE", "the output, written whole or not at all; without it the link is only reported",
       [](arguments& a, text v) { return set(a.output, v); }},
      {"--backend", "auto|nvjitlink|ptxas|ptxcompiler|driver|nvlink", "the route",
       [](arguments& a, text v) {
         return is_one_of(a.backend = v, {"auto", "nvjitlink", "ptxas", "ptxcompiler", "driver", "nvlink"});
       }},
      {"--toolkit", "DIR", "use only the CUDA libraries and programs under DIR; may be repeated",
       [](arguments& a, text v) { return jw::detail::set_from(v, a.toolkits); }},
      {"--jobs", "N", "the most pieces compiled at once; 0 for all cores",
       [](arguments& a, text v) { return jw::detail::set_from(v, a.jobs); }},
      {"--cache", "DIR", "the cache folder", [](arguments& a, text v) { return set(a.cache_directory, v); }},
      {"--explain", "", "print the plan", [](arguments& a, text) { return set(a.explain, true); }},
      {"--json", "", "machine-readable output", [](arguments& a, text) { return set(a.json, true); }}};
  // clang-format on
  add_link_options(all);
  return all;
}

jw::error wrong(const std::string& message) { return {jw::error_kind::bad_option, message}; }

// Takes "--name value", "--name=value", "-I dir" and "-Idir". Advances `at` past a separate value.
jw::result<void> parse_option(const std::vector<std::string>& words, std::size_t& at, arguments& into) {
  const std::string& word = words[at];
  const bool is_long = word[1] == '-';
  const std::string name = word.substr(0, is_long ? word.find('=') : 2);
  const std::vector<option> options = all_options();
  const auto known = std::find_if(options.begin(), options.end(), [&](const option& one) { return one.name == name; });
  if (known == options.end()) return wrong("unknown option " + word);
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
  for (const option& one : all_options()) {
    std::string line = "  " + one.name + " " + std::string(one.value);
    if (!one.help.empty()) line += line.size() < 30 ? std::string(30 - line.size(), ' ') : "\n" + std::string(30, ' ');
    all += line + std::string(one.help) + "\n";
  }
  return all + "\nExit status: 0 on success, 1 on an error, 2 for wrong usage.\n";
}

}  // namespace cli
