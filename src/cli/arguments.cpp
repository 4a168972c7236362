#include "src/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <iostream>

#include "jitweld/detail/options/table.hpp"
#include "src/cli/response_files.hpp"

namespace cli {
namespace {

using jw::detail::cat;
using jw::detail::phase_set;

constexpr int any_number = -1;  // for CLI11

class grammar {
 public:
  explicit grammar(arguments& into) : into_(into) {
    app.require_subcommand(0, 1);
    app.set_help_flag();
    app.set_help_all_flag("-h,--help", "Print this help");
    app.set_version_flag(
        "--version", cat({"jitweld ", JITWELD_VERSION_MAJOR, ".", JITWELD_VERSION_MINOR, ".", JITWELD_VERSION_PATCH}));
    app.footer(
        "- is standard input or output, and @FILE holds more arguments.\n"
        "Exit status: 0 on success, 1 on an error, 2 for wrong usage.");
    add_link(add_command(app, "link", command::link, "jitweld link: link device code into a cubin, PTX or a fatbin"));
    add_compile(
        add_command(app, "compile", command::compile, "jitweld compile: compile one CUDA source, without linking"));
    add_inspect(add_command(app, "inspect", command::inspect,
                            "jitweld inspect: show the kind, producer, targets and symbols of files"));
    add_doctor(add_command(app, "doctor", command::doctor,
                           "jitweld doctor: show the driver, devices, tools and routes, and try a link"));
    add_run(
        add_command(app, "run", command::run,
                    "jitweld run [FLAG...] -- PROGRAM [ARGUMENT...]: compile the program's PTX in the driver's place"));
    add_cache(*app.add_subcommand("cache", "jitweld cache: look after the cache folder")->require_subcommand(1));
  }

  CLI::App app{"A run-time linker for CUDA device code.", "jitweld"};

 private:
  CLI::App& add_command(CLI::App& parent, const std::string& name, command what, const std::string& help) {
    CLI::App& made = *parent.add_subcommand(name, help)->callback([this, what] { into_.what = what; });
    made.allow_non_standard_option_names();
    made.add_flag("--json", into_.json, "machine-readable output")->disable_flag_override();
    return made;
  }

  // Each use takes one word as it is, and acts at once, so the last of two wins. `take` is false for a wrong value.
  static void add_value(CLI::App& to, const std::string& flag, const std::string& shape, const std::string& help,
                        const std::function<bool(const std::string&)>& take) {
    const auto checked = [flag, shape, take](const std::string& value) {
      if (value.empty() || !take(value))
        throw CLI::ValidationError(cat({flag, " takes ", shape, ", not '", value, "'"}));
    };
    to.add_option_function<std::string>(flag, checked, help)->type_name(shape)->trigger_on_parse();
  }

  static void add_text(CLI::App& to, const std::string& flag, const std::string& shape, const std::string& help,
                       std::string& place) {
    add_value(to, flag, shape, help, [&place](const std::string& value) { return !(place = value).empty(); });
  }

  void add_row(CLI::App& to, const jw::detail::option_row& row) {
    const auto set = [this, &row](const std::string& value) { return row.field.set(into_.options, value); };
    const auto add_switch = [&](const std::string& flag, std::string_view help) {
      const std::string value = jw::detail::starts_with(flag, "--no-") ? "false" : "true";
      to.add_flag_callback(
            flag, [set, value] { set(value); }, std::string(help))
          ->disable_flag_override()
          ->trigger_on_parse();
    };
    const std::string flag(row.flag);
    if (!row.value.empty()) return add_value(to, flag, std::string(row.value), std::string(row.help), set);
    add_switch(flag, row.help);
    if (row.field.has_both_flags) add_switch("--no-" + flag.substr(2), "the opposite");
  }

  void add_rows(CLI::App& to, const std::function<bool(const jw::detail::option_row&)>& applies) {
    for (const jw::detail::option_row& row : jw::detail::option_table) {
      if (row.name != "target" && row.name != "output" && applies(row)) add_row(to, row);
    }
  }

  void add_files(CLI::App& to, int most, const std::string& help) {
    to.add_option("file", into_.files, help)->required()->expected(1, most)->allow_extra_args(false)->type_name("");
    add_value(to, "-x", "cu", "text that is not PTX is CUDA source, whatever its name",
              [this](const std::string& value) { return into_.text_is_cuda = value == "cu"; });
  }

  void add_tools(CLI::App& to) {
    add_value(to, "--toolkit", "DIR", "use only the CUDA libraries and programs under DIR; may be repeated",
              [this](const std::string& value) { return jw::detail::set_from(value, into_.toolkits); });
    add_text(to, "--cache", "DIR", "the cache folder", into_.cache_directory);
  }

  void add_target(CLI::App& to, const std::string& help) {
    add_value(to, "--arch", "sm_90a", help, [this](const std::string& value) {
      const std::optional<jw::arch> target = jw::parse_arch(value);
      const bool is_virtual = jw::detail::starts_with(value, "compute_");
      if (target) into_.targets.push_back({*target, is_virtual ? jw::output_kind::ptx : jw::output_kind::cubin});
      return target.has_value();
    });
  }

  void add_route(CLI::App& to) {
    const std::string names = "auto|nvjitlink|ptxas|ptxcompiler|driver|nvlink";
    add_value(to, "--backend", names, "the route", [this, names](const std::string& value) {
      return jw::detail::has_word(names, into_.backend = value) && !jw::detail::contains(value, "|");
    });
    to.add_flag("--explain", into_.explain, "print the plan")->disable_flag_override();
  }

  void add_output(CLI::App& to, const std::vector<jw::code_kind>& kinds, const std::string& help) {
    std::vector<std::string> names;
    for (const jw::code_kind kind : kinds) names.emplace_back(to_string(kind));
    add_value(to, "--emit", jw::detail::join(names, "|"), "the kind of output; by default a cubin",
              [this, kinds](const std::string& value) {
                for (const jw::code_kind kind : kinds) into_.emit = value == to_string(kind) ? kind : into_.emit;
                return value == to_string(into_.emit);
              });
    add_text(to, "-o", "FILE", "the output, written whole or not at all; " + help, into_.output);
    add_text(to, "-MF", "FILE", "write the files that the output depends on, as a rule for Make or Ninja",
             into_.depfile);
  }

  void add_link(CLI::App& to) {
    add_files(to, any_number, "the inputs; their kinds come from their content, and CUDA source from .cu");
    add_output(to, {jw::code_kind::cubin, jw::code_kind::ptx, jw::code_kind::fatbin},
               "without it the link is only reported");
    add_target(to, "the target; by default the first device's; several need --emit fatbin, in which compute_90 is PTX");
    add_route(to);
    add_tools(to);
    add_value(to, "--jobs", "N", "the most compiles at once; 0 for all cores",
              [this](const std::string& value) { return jw::detail::set_from(value, into_.jobs); });
    add_text(to, "--trace", "FILE", "write a timeline of the stages and pieces, which Perfetto opens", into_.trace);
    add_rows(to, [](const jw::detail::option_row&) { return true; });
  }

  void add_compile(CLI::App& to) {
    add_files(to, 1, "the source");
    add_output(to, {jw::code_kind::ptx, jw::code_kind::ltoir, jw::code_kind::cubin},
               "by default it is named after the source");
    add_target(to, "the target; by default the first device's");
    add_tools(to);
    add_rows(to, [](const jw::detail::option_row& row) {
      return row.acts(phase_set::in_front_end | phase_set::in_assembler | phase_set::of_sources) ||
             row.name == "use_cache" || row.name == "isolate";
    });
  }

  void add_inspect(CLI::App& to) {
    add_files(to, any_number, "the files");
    add_tools(to);
    add_rows(to, [](const jw::detail::option_row& row) { return row.name == "use_cache"; });
  }

  void add_doctor(CLI::App& to) {
    to.add_option("file", into_.files, "a program or a library: say instead whether its device code can run here")
        ->expected(0, 1)
        ->allow_extra_args(false)
        ->type_name("");
    add_target(to, "the target of the trial link, or the GPU to judge the file by");
    add_route(to);
    add_tools(to);
    add_rows(to, [](const jw::detail::option_row& row) { return row.name == "use_cache"; });
  }

  void add_run(CLI::App& to) {
    run_flags& run = into_.run;
    to.add_flag("--only-mvc", run.only_mvc, "compile only PTX that is too new for the driver");
    to.add_flag("--lower-ptx", run.lower_ptx, "lower the version of PTX that is too new for every tool");
    to.add_flag("--verbose", run.verbose, "print a line for each image that is compiled");
    to.add_flag("--print-env", run.print_env, "print the variables for a service or a container, and run nothing");
  }

  void add_cache(CLI::App& to) {
    CLI::App& stats = add_command(to, "stats", command::cache_stats, "show the folder, its entries and its size");
    CLI::App& clear = add_command(to, "clear", command::cache_clear, "remove every entry");
    CLI::App& prune = add_command(to, "prune", command::cache_prune, "remove the least recently used entries");
    prune.add_option("--max-size", into_.max_cache_bytes, "what may stay, as in 200MB; by default 1GB")
        ->transform(CLI::AsSizeValue(false).description(""))
        ->type_name("SIZE");
    for (CLI::App* one : {&stats, &clear, &prune})
      add_text(*one, "--cache", "DIR", "the cache folder", into_.cache_directory);
  }

  arguments& into_;
};

// The program's words are taken off before anything is parsed or expanded, so that they reach it as they are. They
// begin after --, or at the first word that is no flag.
std::vector<std::string> take_program(std::vector<std::string>& words) {
  if (words.empty() || words[0] != "run") return {};
  const auto end_of_flags = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
    return word == "--" || !jw::detail::starts_with(word, "-");
  });
  std::vector<std::string> program(end_of_flags + (end_of_flags != words.end() && *end_of_flags == "--" ? 1 : 0),
                                   words.end());
  words.erase(end_of_flags, words.end());
  return program;
}

// What no one option can tell.
void check_together(arguments& given) {
  if (given.what == command::run && given.run.print_env != given.run.program.empty())
    throw CLI::ValidationError("jitweld run takes either -- PROGRAM or --print-env");
  std::vector<output_target> distinct;
  for (output_target one : given.targets) {
    if (given.emit != jw::code_kind::fatbin) one.kind = jw::output_kind::cubin;
    if (std::count(distinct.begin(), distinct.end(), one) == 0) distinct.push_back(one);
  }
  given.targets = std::move(distinct);
  if (given.targets.size() > 1 && given.emit != jw::code_kind::fatbin)
    throw CLI::ValidationError("several --arch need jitweld link --emit fatbin");
  if (given.json &&
      (given.output == standard_stream || given.depfile == standard_stream || given.trace == standard_stream))
    throw CLI::ValidationError("--json and - both need standard output. Write the other to a file");
  if (std::count(given.files.begin(), given.files.end(), standard_stream) > 1)
    throw CLI::ValidationError("- is given twice, and standard input can be read once");
  const bool has_no_name = given.what == command::link || given.files == std::vector<std::string>{"-"};
  if (!given.depfile.empty() && (given.output == standard_stream || (given.output.empty() && has_no_name)))
    throw CLI::ValidationError("-MF needs -o, with the file that its rule is for");
  if (!given.targets.empty()) given.options.target = given.targets[0].target;
  if (given.what == command::link && given.emit == jw::code_kind::ptx) given.options.output = jw::output_kind::ptx;
}

}  // namespace

std::variant<arguments, exit_status> parse(const std::vector<std::string>& words) {
  arguments parsed;
  grammar rules(parsed);
  try {
    std::vector<std::string> rest = words;
    parsed.run.program = take_program(rest);
    const jw::result<std::vector<std::string>> expanded = with_response_files(rest);
    if (!expanded) throw CLI::ValidationError(expanded.error().message());
    rest = *expanded;
    for (std::string& word : rest) {
      // CLI11 would take a file named [a,b] for a list.
      if (jw::detail::starts_with(word, "[") && jw::detail::os::status_of(word).exists) word.insert(0, "./");
    }
    if (rest == std::vector<std::string>{"help"}) rest = {"--help"};
    std::reverse(rest.begin(), rest.end());
    rules.app.parse(rest);
    if (rules.app.get_subcommands().empty()) throw CLI::ValidationError("no command is given");
    check_together(parsed);
  } catch (const CLI::Success& request) {
    rules.app.exit(request);
    return exit_status::success;
  } catch (const CLI::ParseError& fault) {
    std::cerr << "jitweld: " << fault.what() << "\nSee jitweld --help.\n";
    return exit_status::wrong_usage;
  }
  return parsed;
}

}  // namespace cli
