// Finding CUDA wherever it is installed. The library search is run in new processes, where nothing is loaded yet.
#include <dlfcn.h>

#include "jitweld/utility/survey.hpp"
#include "tests/support/fake_driver.hpp"

namespace test::toolkit_search_test {

namespace os = jw::detail::os;

jw::tool_report report_of(jw::tool which, const jw::toolchain& tools) {
  for (const jw::tool_report& report : jw::survey(tools)) {
    if (report.which == which) return report;
  }
  return {};
}

std::string doctor_with(const std::vector<std::string>& variables, const std::string& folder = ".") {
  std::vector<std::string> line{"env", "-i", "JITWELD_CACHE_DISABLE=1"};
  jw::detail::append(line, variables);
  jw::detail::append(line, {os::real_path(os::environment_variable("JITWELD_TEST_CLI")), "doctor"});
  return run(line, folder).out;
}

TEST_CASE("every nvJitLink tells its version" * needs_other_toolkits()) {
  for (const std::string& release : nvjitlink_releases)
    CHECK(to_string(report_of(jw::tool::nvjitlink, config_with(release).toolchain).version.value()) == release);
}

TEST_CASE("each place is searched, in order" * needs_other_toolkits()) {
  const std::string old = other_toolkit("nvjitlink-12.4");
  const std::string newer = other_toolkit("nvjitlink-12.8");
  const scratch environment;
  environment.link_to("lib/python3.12/site-packages", other_toolkit("wheels-cu12"));
  expect_words(doctor_with({"CUDA_HOME=" + newer, "CUDA_PATH=" + old}),
               {"nvJitLink: CUDA 12.4", "passed over " + newer, "may be faulty"});
  expect_words(doctor_with({"CUDA_HOME=" + newer, "CONDA_PREFIX=" + old}), {"nvJitLink: CUDA 12.8"});
  expect_words(doctor_with({"CONDA_PREFIX=" + old, "VIRTUAL_ENV=" + environment.path()}), {"nvJitLink: CUDA 12.4"});
  expect_words(doctor_with({"VIRTUAL_ENV=" + environment.path()}),
               {"nvJitLink: CUDA 12.9", "NVRTC: CUDA 12.9", "ptxas: CUDA 12.9"});
  expect_words(doctor_with({"PYTHONPATH=" + other_toolkit("wheels-cu13")}),
               {"wheels-cu13/nvidia/cu13/lib/libnvJitLink", "wheels-cu13/nvidia/cu13/lib/libnvrtc"});
  expect_words(doctor_with({"LD_LIBRARY_PATH=" + other_toolkit("nvjitlink-13.2/lib")}), {"nvJitLink: CUDA 13.2"});
  expect_words(doctor_with({"JITWELD_TOOLKIT=" + old, "CUDA_PATH=" + toolkit_root()}),
               {"nvJitLink: CUDA 12.4", "NVRTC: missing"});
  expect_words(doctor_with({"CUDA_PATH=" + other_toolkit("nvjitlink-12.0"),
                            "PATH=" + toolkit_root() + "/bin:" + other_toolkit("programs-12.0/bin")}),
               {"ptxas: CUDA 12.0", "it is 13.2, and nvJitLink is 12.0"});
}

TEST_CASE("both layouts of NVIDIA's wheels compile and link" * needs_other_toolkits()) {
  for (const char* wheels : {"wheels-cu12", "wheels-cu13"}) {
    CHECK(kernel_names(must(linker(config_under(other_toolkit(wheels)))
                                .link({input("caller.cu"), input("callee.cu")}, jw::sm(90)))) == "fill");
  }
}

TEST_CASE("nothing is loaded or run from the working directory" * needs_other_toolkits()) {
  const scratch here;
  const std::string library = os::real_path(other_toolkit("nvjitlink-13.2/lib/libnvJitLink.so.13"));
  here.link_to("libnvJitLink.so.13", library);
  here.link_to("lib/libnvJitLink.so.13", library);
  here.write_script("ptxas", "touch ran");
  here.write_script("bin/ptxas", "touch ran");
  const std::string report = doctor_with({"LD_LIBRARY_PATH=/nowhere:", "PATH=.:bin:", "CUDA_HOME=."}, here.path());
  expect_words(report, {"working directory"});
  CHECK(!contains(report, library));
  CHECK(!os::status_of(here.path("ran")).exists);
}

TEST_CASE("a path, a handle, or a library that is already loaded comes first" * needs_other_toolkits()) {
  const std::string path = other_toolkit("nvjitlink-12.8/lib/libnvJitLink.so.12");
  jw::toolchain_options by_path;
  by_path.nvjitlink.path = path;
  jw::toolchain_options by_handle;
  by_handle.nvjitlink.handle = dlopen(path.c_str(), RTLD_NOW);
  for (const jw::toolchain_options& options : {by_path, by_handle}) {
    expect_words(must(linker({jw::toolchain(options), jw::cache::none(), {}, nullptr})
                          .link({module_of("k", kernel_text("k"))}, jw::sm(90)))
                     .plan()
                     .explain(),
                 {"nvJitLink 12.8"});
  }
  expect_words(
      doctor_with({"LD_PRELOAD=" + path, "ASAN_OPTIONS=verify_asan_link_order=0", "CUDA_PATH=" + toolkit_root()}),
      {"nvJitLink: CUDA 12.8"});
  by_path.nvjitlink.path = "/no/such/library";
  expect_words(report_of(jw::tool::nvjitlink, jw::toolchain(by_path)).missing, {"/no/such/library"});
}

TEST_CASE("with several toolkits, the set that works together and with the driver is chosen" * needs_other_toolkits()) {
  const fake_driver driver(jw::cuda(12, 2));
  const jw::linker_config values = driver.config({toolkit_root(), other_toolkit("wheels-cu12")});
  for (const jw::tool which : {jw::tool::nvjitlink, jw::tool::nvrtc, jw::tool::ptxas})
    CHECK(report_of(which, values.toolchain).version == jw::cuda(12, 9));
  expect_words(report_of(jw::tool::nvjitlink, values.toolchain).passed_over.at(0), {"it is 13.2", "only CUDA 12"});
  CHECK(kernel_names(must(linker(values).link({input("alone.cu")}, jw::sm(90)))) == "fill");
}

TEST_CASE("NVRTC's missing builtins are named" * needs_other_toolkits()) {
  const scratch partial;
  partial.write("lib/libnvrtc.so.12",
                must(os::read_file(other_toolkit("wheels-cu12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"))).view());
  const ran result =
      run_cli({"link", "--arch=sm_90", "--no-cache", "--toolkit", partial.path(), input_path("alone.cu")});
  expect_words(result.err, {"error[tool-missing]", "libnvrtc-builtins.so.12.9"});
}

}  // namespace test::toolkit_search_test
