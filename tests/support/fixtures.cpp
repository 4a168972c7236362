#include "tests/support/fixtures.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "jitweld/detail/cuda/search/nvjitlink.hpp"
#include "jitweld/utility/inspect.hpp"

namespace test {

namespace os = jw::detail::os;

namespace {

std::string required_path(const char* variable) {
  const std::string path = os::real_path(os::environment_variable(variable));
  REQUIRE_MESSAGE(!path.empty(), cat({variable, " must name an existing path"}));
  return path;
}

bool has_gpu() { return os::status_of("/dev/nvidiactl").exists || os::status_of("/dev/dxg").exists; }

}  // namespace

std::string toolkit_root() { return required_path("JITWELD_TEST_TOOLKIT"); }
std::string other_toolkit(const std::string& name) { return required_path("JITWELD_TEST_TOOLKITS") + "/" + name; }
std::string input_path(const std::string& name) { return required_path("JITWELD_TEST_INPUTS") + "/" + name; }
jw::bytes input_bytes(const std::string& name) { return must(os::read_file(input_path(name))); }
jw::linkable_code input(const std::string& name) { return jw::detect_code(os::file_name_of(name), input_bytes(name)); }

doctest::skip needs_other_toolkits() { return {os::environment_variable("JITWELD_TEST_TOOLKITS").empty()}; }
doctest::skip needs_gpu() { return {!has_gpu() && !jw::detail::is_switched_on("JITWELD_REQUIRE_GPU")}; }
doctest::skip needs_older_driver() { return {!has_gpu() || !driver_is_older()}; }

bool driver_is_older() {
  const jw::toolchain tools = jw::toolchain::under(os::environment_variable("JITWELD_TEST_TOOLKIT"));
  return jw::detail::find_driver(tools).version &&
         jw::detail::find_driver(tools).version < jw::detail::find_nvjitlink(tools).version;
}

jw::linker_config config_under(const std::string& root) {
  return {jw::toolchain::under(root), jw::cache::none(), {}, nullptr};
}
jw::linker_config config_with(const std::string& release) {
  return config_under(other_toolkit("nvjitlink-" + release));
}
jw::linker_config config() {
  static const jw::linker_config shared = config_under(toolkit_root());
  return shared;
}

jw::linker_config newest_config() {
  static const jw::linker_config shared = config_under(other_toolkit("wheels-13.5"));
  return shared;
}

jw::toolchain_options tools_with_worker() {
  jw::toolchain_options tools;
  tools.roots = {toolkit_root()};
  tools.worker = required_path("JITWELD_TEST_CLI");
  return tools;
}

std::string warnings_of(const jw::linked_image& image) {
  std::string text;
  for (const jw::diagnostic& note : image.warnings()) text += to_string(note) + "\n";
  return text;
}

std::string kernel_names(const jw::linked_image& image) {
  std::vector<std::string> names;
  for (const jw::kernel_info& kernel : image.kernels()) names.push_back(kernel.name);
  return jw::detail::join(names, " ");
}

scoped_variable::scoped_variable(const char* name, const char* value) : name_(name) {
  if (const char* old = std::getenv(name)) old_ = old;
  value == nullptr ? unsetenv(name) : setenv(name, value, 1);
}
scoped_variable::~scoped_variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

std::string scratch::write(const std::string& name, std::string_view content) const {
  REQUIRE(os::make_private_directories(os::directory_of(path(name))) == 0);
  REQUIRE(os::replace_file(path(name), content, os::write_mode::create_private) == 0);
  return path(name);
}

std::string scratch::write_script(const std::string& name, std::string_view body) const {
  REQUIRE(chmod(write(name, cat({"#!/bin/sh\n", body, "\n"})).c_str(), 0700) == 0);
  return path(name);
}

std::string scratch::link_to(const std::string& name, const std::string& target) const {
  REQUIRE(os::make_private_directories(os::directory_of(path(name))) == 0);
  REQUIRE(symlink(target.c_str(), path(name).c_str()) == 0);
  return path(name);
}

ran run(const std::vector<std::string>& command, const std::string& folder) {
  const scratch logs;
  std::vector<std::string> line{"/bin/sh", "-c",   R"(cd "$1" && err=$2 && shift 2 && exec "$@" 2>"$err")",
                                "sh",      folder, logs.path("err")};
  jw::detail::append(line, command);
  const os::process_outcome ended = os::run_process({line, {}, std::chrono::minutes(5), {}});
  return {ended.status + (ended.end == os::process_end::exited ? 0 : 128), ended.output,
          std::string(must(os::read_file(logs.path("err"))).view())};
}

ran run_cli(std::vector<std::string> arguments, const std::string& folder) {
  // The vendor's compilers leak, and the command line has no suppressions for that.
  arguments.insert(arguments.begin(), {"env", "LSAN_OPTIONS=detect_leaks=0", required_path("JITWELD_TEST_CLI")});
  return run(arguments, folder);
}

}  // namespace test
