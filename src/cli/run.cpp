// jitweld run: starts a program with the proxy in front of the driver.
#include "src/cli/commands.hpp"
#include "src/cli/report.hpp"

#ifdef __linux__

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <jitweld/detail/cuda/search/driver.hpp>
#include <map>

#include "src/cli/proxy_folder.hpp"
#include "src/common/run_settings.hpp"

namespace cli {
namespace {

using variable_map = std::map<std::string, std::string>;

// By the name that the loader found it under, which outlasts an update of the driver. Empty if there is none.
std::string real_driver() {
  const jw::toolchain tools;
  const jw::detail::found_tool& driver = jw::detail::find_driver(tools);
  if (!driver.version) return {};
  // Under another `jitweld run`, that name is a link in its folder.
  const bool is_our_link = jw::detail::os::file_name_of(driver.found_as) == programs::real_driver_name;
  std::error_code fault;
  const std::filesystem::path path =
      is_our_link ? std::filesystem::read_symlink(driver.found_as, fault) : std::filesystem::path(driver.found_as);
  return std::filesystem::absolute(path, fault).string();
}

// The user's own libraries stay first, as a sanitizer's must, and one that wraps the driver then wraps the proxy.
std::string preload_list_with(const std::string& proxy) {
  const std::string own = jw::detail::os::environment_variable("LD_PRELOAD");
  const bool has_proxy = jw::detail::contains(":" + jw::detail::replace_all(own, " ", ":") + ":", ":" + proxy + ":");
  if (own.empty()) return proxy;
  return has_proxy ? own : own + ":" + proxy;
}

jw::result<variable_map> variables_for(const run_flags& flags, const std::string& driver) {
  const jw::result<std::string> proxy = prepare_proxy(driver);
  if (!proxy) return proxy.error();
  variable_map variables{{"LD_PRELOAD", preload_list_with(*proxy)}};
  if (flags.only_mvc) variables[programs::only_mvc_variable] = "1";
  if (flags.lower_ptx) variables[programs::lower_ptx_variable] = "1";
  if (flags.verbose) variables[programs::verbose_variable] = "1";
  return variables;
}

// As a shell and systemd read it.
std::string quoted_if_needed(const std::string& value) {
  const bool is_plain =
      value.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:,@") ==
      std::string::npos;
  return is_plain ? value : "'" + jw::detail::replace_all(value, "'", "'\\''") + "'";
}

void print_variables(const arguments& given, const variable_map& variables) {
  if (given.json) return print(line_of({{"ok", true}, {"variables", variables}}));
  for (const auto& [name, value] : variables) print(name + "=" + quoted_if_needed(value) + "\n");
}

// It returns only if the program cannot be started, with the status that a shell would give.
exit_status become(std::vector<std::string> words, const variable_map& variables) {
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  ::execvp(pointers[0], pointers.data());
  const int cause = errno;
  print_error({jw::error_kind::bad_option,
               words[0] + " cannot be run: " + std::strerror(cause) + ". Check its name, its mode and PATH."});
  return cause == ENOENT ? exit_status::program_not_found : exit_status::program_not_runnable;
}

}  // namespace

exit_status run_program(const arguments& given) {
  const std::string driver = real_driver();
  if (driver.empty()) {
    print("jitweld: no CUDA driver (libcuda.so.1) was found, so the program runs without jitweld\n", stderr);
  }
  const jw::result<variable_map> variables = driver.empty() ? variable_map() : variables_for(given.run, driver);
  if (!variables) return report_failure(given, variables.error());
  if (!given.run.print_env) return become(given.run.program, *variables);
  print_variables(given, *variables);
  return exit_status::success;
}

}  // namespace cli

#else

cli::exit_status cli::run_program(const arguments& given) {
  return report_failure(given,
                        {jw::error_kind::bad_option, "jitweld run works only on Linux. Start the program itself."});
}

#endif
