// The toolkits, inputs and linkers that tests share. Environment variables say where they are; see tests/README.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jitweld/compiled.hpp"
#include "jitweld/detail/os/temp_directory.hpp"
#include "jitweld/utility/read_code.hpp"
#include "tests/support/texts.hpp"

namespace test {

std::string toolkit_root();
std::string other_toolkit(const std::string& name);  // under the folder that tools/install-toolkits fills
std::string input_path(const std::string& name);     // made by tests/inputs/make.sh
jw::bytes input_bytes(const std::string& name);
jw::linkable_code input(const std::string& name);

doctest::skip needs_other_toolkits();
// Skips on a machine without one, unless JITWELD_REQUIRE_GPU is set: then the test runs, and fails.
doctest::skip needs_gpu();
// Skips unless there is a GPU whose driver is older than the toolkit.
doctest::skip needs_older_driver();
bool driver_is_older();

inline const std::vector<std::string> nvjitlink_releases{"12.0", "12.4", "12.8", "12.9", "13.0", "13.2", "13.5"};

// The test toolkit, and no cache.
jw::linker_config config();
jw::linker_config config_under(const std::string& root);
// Only that nvJitLink.
jw::linker_config config_with(const std::string& release);

inline jw::linker_config with_memory_cache(jw::linker_config values = config()) {
  values.cache = jw::cache({1 << 26, 0, "unused", nullptr});
  return values;
}

// The whole toolkit of the newest release.
jw::linker_config newest_config();

// The test toolkit in a toolchain of its own, with the command line as its worker.
jw::toolchain_options tools_with_worker();
inline jw::linker_config config_of(const jw::toolchain_options& tools) {
  return {jw::toolchain(tools), jw::cache::none(), {}, nullptr};
}

// "default", or the name of a route, such as "staged<ptxas, nvlink>".
jw::any_linker linker_for(const std::string& route, const jw::linker_config& values = config());
inline jw::any_linker linker(const jw::linker_config& values = config()) { return linker_for("default", values); }

std::string warnings_of(const jw::linked_image& image);
std::string kernel_names(const jw::linked_image& image);  // "a b c"

// Sets a variable for a scope; nullptr unsets it.
class scoped_variable {
 public:
  scoped_variable(const char* name, const char* value);
  scoped_variable(const char* name, const std::string& value) : scoped_variable(name, value.c_str()) {}
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable();

 private:
  const char* name_;
  std::optional<std::string> old_;
};

// A folder that goes at the end of the scope.
class scratch {
 public:
  std::string path(const std::string& name = {}) const {
    return name.empty() ? folder_.path() : folder_.path() + "/" + name;
  }
  std::string write(const std::string& name, std::string_view content) const;
  std::string write_script(const std::string& name, std::string_view body) const;
  std::string link_to(const std::string& name, const std::string& target) const;

 private:
  jw::detail::os::temp_directory folder_;
};

struct ran {
  int status = 0;  // 128 and up for a signal
  std::string out;
  std::string err;
};
ran run(const std::vector<std::string>& command, const std::string& folder = ".");
ran run_cli(std::vector<std::string> arguments, const std::string& folder = ".");

}  // namespace test
