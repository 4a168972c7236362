#include <doctest/doctest.h>

#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/system_library.hpp"
#include "jitweld/detail/os/temp_directory.hpp"

#ifdef _WIN32
#include <direct.h>
#endif

namespace os_library_test {

namespace os = jitweld::detail::os;

#ifdef _WIN32
constexpr const char* common_library = "version.dll";
constexpr const char* common_function = "VerQueryValueW";
constexpr const char* probe_library = "jitweld-probe.dll";
void set_variable(const char* name, const std::string& value) {
  ::_wputenv_s(os::win32::widen(name).c_str(), os::win32::widen(value).c_str());
}
bool enter(const std::string& folder) { return ::_wchdir(os::win32::widen(folder).c_str()) == 0; }
#else
constexpr const char* common_library = "libm.so.6";
constexpr const char* common_function = "fegetround";
constexpr const char* probe_library = "libjitweld-probe.so";
void set_variable(const char* name, const std::string& value) {
  value.empty() ? ::unsetenv(name) : ::setenv(name, value.c_str(), 1);
}
bool enter(const std::string& folder) { return ::chdir(folder.c_str()) == 0; }
#endif

// Puts back the working directory and the loader's variable.
struct surroundings {
  std::string folder = os::real_path(".");
  std::string list = os::environment_variable(os::loader_path_variable);
  ~surroundings() {
    enter(folder);
    set_variable(os::loader_path_variable, list);
  }
};

std::string path_of(void* library) { return os::binary_at(os::find_symbol(library, common_function)).path; }

TEST_CASE("os: a system library opens, and an address in it leads back to its file") {
  std::string why;
  void* library = os::open_system_library(common_library, why);
  REQUIRE(library != nullptr);
  CHECK(os::loaded_library(common_library) == library);
  CHECK(os::find_symbol(library, "no_such_function") == nullptr);
  CHECK(os::file_name_of(path_of(library)) == common_library);
  CHECK(os::status_of(path_of(library)).is_regular);
}

TEST_CASE("os: an absent library is told from a broken one") {
  std::string why;
  CHECK(os::loaded_library(probe_library) == nullptr);
  CHECK(os::open_system_library(probe_library, why) == nullptr);
  CHECK(os::means_absent(why));

  const os::temp_directory folder;
  const std::string broken = folder.path() + "/" + probe_library;
  REQUIRE(os::write_file(broken, std::string(4096, 'x'), os::write_mode::create_private) == 0);
  CHECK(os::open_library(broken, why) == nullptr);
  CHECK_FALSE(why.empty());
  CHECK_FALSE(os::means_absent(why));
}

TEST_CASE("os: a library in the working directory is loaded only by naming that folder") {
  std::string why;
  const auto code = os::read_file(path_of(os::open_system_library(common_library, why)));
  REQUIRE(code);
  const os::temp_directory folder;
  const std::string name = std::string("planted-") + probe_library;
  REQUIRE(os::write_file(folder.path() + "/" + name, code->view(), os::write_mode::create_private) == 0);
  const surroundings before;
  REQUIRE(enter(folder.path()));

  const std::string separator(1, os::path_list_separator);
  for (const std::string& list : {std::string(), std::string("."), separator, "/absent" + separator}) {
    set_variable(os::loader_path_variable, list);
    CHECK(os::open_system_library(name, why) == nullptr);
  }
  set_variable(os::loader_path_variable, folder.path());
  CHECK(os::open_system_library(name, why) != nullptr);
}

TEST_CASE("os: variables are UTF-8, of any length") {
  const std::string value = std::string(3000, 'x') + "\xe6\xa0\xb8";
  set_variable("JITWELD_TEST_VARIABLE", value);
  CHECK(os::environment_variable("JITWELD_TEST_VARIABLE") == value);
  set_variable("JITWELD_TEST_VARIABLE", "");
  CHECK(os::environment_variable("JITWELD_TEST_VARIABLE").empty());
}

TEST_CASE("os: only C++ names are demangled") {
  CHECK(os::demangle("_Z3addii") == "add(int, int)");
  CHECK(os::demangle("i").empty());
  CHECK(os::demangle("_Znonsense").empty());
}

}  // namespace os_library_test
