// Which of the vendor's libraries the drop-in takes: the one that the program would have loaded.
// And the variables that it reads in a program.
#include "tests/support/redis_server.hpp"

namespace test::drop_in_host_library_test {

namespace os = jw::detail::os;

// What the program prints under the drop-in, with the older test toolkit on offer in every variable.
std::string under_drop_in(const std::vector<std::string>& program, const std::string& folder) {
  std::vector<std::string> line{"env", "-i", "PATH=" + folder + "/venv/bin:/usr/bin:/bin",
                                "CUDA_HOME=" + toolkit_root(),
                                "LD_PRELOAD=" + os::real_path("src/nvjitlink/libnvJitLink.so.13")};
  jw::detail::append(line, program);
  const ran done = run(line, folder);
  return done.out + done.err;
}

// A sanitizer's runtime must be in the program before such a library is preloaded.
doctest::skip needs_plain_build() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return doctest::skip(true);
#else
  return needs_other_toolkits();
#endif
}

TEST_CASE("the drop-in takes the nvJitLink of a Python environment that is not activated" * needs_plain_build()) {
  const scratch folder;
  REQUIRE(run({other_toolkit("../python/bin/python"), "-m", "venv", "--without-pip", folder.path("venv")}).status == 0);
  const std::string packages = os::glob(folder.path("venv"), "lib/python3*/site-packages").back();
  std::filesystem::create_symlink(other_toolkit("wheels-13.5/nvidia"), packages + "/nvidia");
  const std::string script =
      "import ctypes as c, os\nos.chdir('/')\nmajor, minor = c.c_uint(), c.c_uint()\n"
      "c.CDLL('libnvJitLink.so.13').nvJitLinkVersion(c.byref(major), c.byref(minor))\nprint(major.value, minor.value)";
  folder.write("script", "#!" + folder.path("venv/bin/python\n") + script);
  std::filesystem::permissions(folder.path("script"), std::filesystem::perms::owner_all);
  CHECK(under_drop_in({"venv/bin/python", "-c", script}, folder.path()) == "13 5\n");
  CHECK(under_drop_in({"python", "-c", script}, folder.path()) == "13 5\n");
  CHECK(under_drop_in({"./script"}, folder.path()) == "13 5\n");
}

TEST_CASE("the drop-in takes the nvJitLink in a program's run path" * needs_plain_build()) {
  const scratch folder;
  const std::string libraries = other_toolkit("wheels-13.5/nvidia/cu13/lib");
  folder.write("main.cpp",
               "#include <cstdio>\nextern \"C\" int nvJitLinkVersion(unsigned*, unsigned*);\n"
               "int main() { unsigned a = 0, b = 0; nvJitLinkVersion(&a, &b); std::printf(\"%u %u\\n\", a, b); }");
  const std::string compiler = os::environment_variable("JITWELD_TEST_CXX");
  REQUIRE(
      run({compiler, "main.cpp", "-L" + libraries, "-l:libnvJitLink.so.13", "-Wl,-rpath," + libraries}, folder.path())
          .status == 0);
  CHECK(under_drop_in({"./a.out"}, folder.path()) == "13 5\n");
}

TEST_CASE("the drop-in keeps its links in the server of JITWELD_CACHE_URL" * needs_plain_build()) {
  const scratch folder;
  const redis_server server;
  const std::string script = R"(
import ctypes as c, sys
api, link = c.CDLL(None), c.c_void_p()
api.nvJitLinkCreate(c.byref(link), 1, (c.c_char_p * 1)(b'-arch=sm_90'))
api.nvJitLinkAddFile(link, 2, sys.argv[1].encode())
print('status', api.nvJitLinkComplete(link)))";
  const auto link_with = [&](const std::string& url) {
    return under_drop_in({"JITWELD_CACHE_URL=" + url, "JITWELD_CACHE_DIR=" + folder.path("cache"),
                          other_toolkit("../python/bin/python"), "-c", script, os::real_path(input_path("alone.ptx"))},
                         folder.path());
  };
  CHECK(link_with(server.url()) == "status 0\n");
  CHECK(std::stoi(server.ask({"DBSIZE"})) > 0);
  expect_words(link_with("wrong"), {"status 0", "JITWELD_CACHE_URL is not used"});
}

}  // namespace test::drop_in_host_library_test
