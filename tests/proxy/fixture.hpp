// This program is linked against the stand-in driver, and starts itself again under `jitweld run`. The stand-in is for
// CUDA 13.0, so the PTX of the test toolkit is too new for it.
#pragma once

#include <cuda.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

#include "tests/proxy/stand_in_driver.hpp"
#include "tests/support/cubin_facts.hpp"
#include "tests/support/reference.hpp"

namespace test::proxy {

namespace os = jw::detail::os;

inline std::string launcher() { return os::real_path("examples/cli/jitweld"); }
inline std::string stand_in_folder() { return os::directory_of(os::real_path("tests/stand_in/libcuda.so.1")); }

inline std::string text_of(const std::string& name) { return std::string(input_bytes(name).view()); }
inline std::string too_new(std::string_view body) { return ptx_text(body, "9.2"); }

// What the stand-in has recorded for this handle.
inline const stand_in::loaded& record_of(const void* handle) { return *static_cast<const stand_in::loaded*>(handle); }

inline std::string kernels_in(std::string_view cubin) {
  REQUIRE(jw::detail::starts_with(cubin, "\177ELF"));
  const auto names = cubin_facts(cubin).kernels;
  return jw::detail::join({names.begin(), names.end()}, " ");
}

// The arrays that the driver takes.
struct jit_options {
  std::vector<CUjit_option> names;
  std::vector<void*> values;

  jit_options& with(CUjit_option name, void* value) {
    names.push_back(name);
    values.push_back(value);
    return *this;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers in the place of pointers
  jit_options& with(CUjit_option name, std::uintptr_t value) { return with(name, reinterpret_cast<void*>(value)); }
  unsigned count() const { return static_cast<unsigned>(names.size()); }
};

struct fixture {
  fixture() { driver = {}; }

  static const stand_in::loaded& load_module(const void* image, jit_options options = {}) {
    CUmodule module = nullptr;
    REQUIRE(cuModuleLoadDataEx(&module, image, options.count(), options.names.data(), options.values.data()) == 0);
    return record_of(module);
  }

  static const stand_in::loaded& load_library(const void* image) {
    CUlibrary library = nullptr;
    REQUIRE(cuLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0) == 0);
    return record_of(library);
  }

  static CUresult try_module(const void* image) {
    CUmodule module = nullptr;
    return cuModuleLoadData(&module, image);
  }

  static void expect_untouched(const void* image) {
    CHECK(load_module(image).image == image);
    CHECK(load_library(image).image == image);
  }

  // Runs `work` in the child of a fork, which searches for toolkits anew. Returns its standard error.
  std::string in_child(const std::function<bool()>& work) const {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
      dup2(open(folder.path("errors").c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
      _exit(work() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    std::string errors(must(os::read_file(folder.path("errors"))).view());
    CHECK_MESSAGE(status == 0, errors);
    return errors;
  }

  stand_in::settings& driver = stand_in::stand_in_settings();
  scratch folder;
};

}  // namespace test::proxy
