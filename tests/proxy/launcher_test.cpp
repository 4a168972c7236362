// jitweld run, and jitweld doctor FILE.
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/proxy/fixture.hpp"
#include "tests/support/redis_server.hpp"

namespace test::proxy::launcher_test {

// The children of run() start without the proxy, but still find the stand-in driver.
ran launch(std::vector<std::string> words, const std::vector<std::string>& variables = {}) {
  words.insert(words.begin(), {launcher(), "run"});
  words.insert(words.begin(), variables.begin(), variables.end());
  words.insert(words.begin(), "env");
  return run(words);
}

std::string preload_under(const std::vector<std::string>& variables) {
  const ran shown = launch({"--", "sh", "-c", R"(printf %s "$LD_PRELOAD")"}, variables);
  CHECK(shown.err == "");
  return shown.out;
}

TEST_CASE_FIXTURE(fixture, "the launcher becomes the program, whose arguments stay text") {
  const std::string response_file = "@" + folder.write("words", "expanded");
  const std::vector<std::string> words{"a b",         "$(echo no)", "",  "--verbose", "--",
                                       response_file, "[x,y]",      "'", "--help"};
  for (std::vector<std::string> line : {std::vector<std::string>{"--only-mvc", "--"}, {}}) {
    jw::detail::append(line, {"printf", "%s|"});
    jw::detail::append(line, words);
    CHECK(launch(line).out == jw::detail::join(words, "|") + "|");
  }
  CHECK(launch({"--", "sh", "-c", "exit 7"}).status == 7);
  CHECK(launch({"--", "sh", "-c", "kill -TERM $$"}).status == 128 + SIGTERM);
  const std::string both = run({"sh", "-c", R"(echo $$; exec "$0" run -- sh -c 'echo $$')", launcher()}).out;
  CHECK(both.substr(0, both.size() / 2) == both.substr(both.size() / 2));

  const ran absent = launch({"--", "no-such-program"});
  CHECK(absent.status == 127);
  expect_words(absent.err, {"no-such-program", "PATH"});
  CHECK(launch({"--", folder.write("text", "")}).status == 126);
  for (const std::vector<std::string>& wrong :
       {std::vector<std::string>{}, {"--"}, {"--print-env", "--", "true"}, {"--frob", "--", "true"}})
    CHECK(launch(wrong).status == 2);
}

TEST_CASE_FIXTURE(fixture, "the user's own preloads stay, children are covered, and launchers nest") {
  const std::string proxy = preload_under({});
  CHECK(preload_under({"LD_PRELOAD=libm.so.6"}) == "libm.so.6:" + proxy);
  CHECK(launch({"--", launcher(), "run", "--", "printenv", "LD_PRELOAD"}).out == proxy + "\n");
  expect_words(launch({"--", "sh", "-c", "cat /proc/self/maps; true"}).out,
               {"src/cuda/libcuda.so.1", "stand_in/libcuda.so.1"});
  CHECK(launch({"--only-mvc", "--lower-ptx", "--verbose", "--", "sh", "-c", "env | grep -c ^JITWELD_RUN_"}).out ==
        "3\n");
}

TEST_CASE_FIXTURE(fixture, "the proxy's folder is the user's alone, and has a path that the loader takes") {
  const std::string name = cat({"jitweld-proxy-", geteuid()});
  const std::string fallback = "TMPDIR=" + folder.path("tmp");
  const std::string proxy = preload_under({"XDG_CACHE_HOME=" + folder.path("good"), fallback});
  CHECK(jw::detail::starts_with(proxy, os::real_path(folder.path("good")) + "/" + name));
  struct stat status{};
  REQUIRE(stat(os::directory_of(proxy).c_str(), &status) == 0);
  CHECK((status.st_mode & 077) == 0);

  folder.write("open/" + name + "/file", "");
  folder.write("below/file", "");
  REQUIRE(chmod(folder.path("open/" + name).c_str(), 0777) + chmod(folder.path("below").c_str(), 0777) == 0);
  folder.link_to("linked/" + name, folder.path("good"));
  for (const char* place : {"open", "below", "linked", "a b", "a:b", "a$LIB"}) {
    INFO(std::string(place));
    CHECK(contains(preload_under({"XDG_CACHE_HOME=" + folder.path(place), fallback}), "/tmp/" + name));
  }
}

TEST_CASE_FIXTURE(fixture, "programs share their compiles through JITWELD_CACHE_URL" * needs_other_toolkits()) {
  const redis_server server("s3cret");
  const std::string url = "JITWELD_CACHE_URL=" + server.url(":s3cret@");
  const std::string load =
      "import ctypes as c, sys; c.CDLL('libcuda.so.1').cuModuleLoad(c.byref(c.c_void_p()), sys.argv[1].encode())";
  const std::string module = folder.write("m.ptx", too_new(kernel_text("k")));
  for (const char* verb : {"compiled", "took from the cache"}) {
    const ran loaded = launch({"--verbose", other_toolkit("../python/bin/python"), "-c", load, module},
                              {url, "JITWELD_CACHE_DISABLE=0", "JITWELD_CACHE_DIR=" + folder.path(verb)});
    expect_words(loaded.err, {verb});
  }
  CHECK(!contains(launch({"--print-env"}, {url}).out, "s3cret"));
}

TEST_CASE_FIXTURE(fixture, "--print-env gives lines that a shell reads as text") {
  const std::vector<std::string> home{"XDG_CACHE_HOME=" + folder.path("it's;`false`&")};
  const ran printed = launch({"--print-env", "--only-mvc"}, home);
  const ran used = run({"sh", "-ac", R"(eval "$0"; printenv LD_PRELOAD JITWELD_RUN_ONLY_MVC)", printed.out});
  CHECK(used.out == preload_under(home) + "\n1\n");
  CHECK(used.err == "");
  CHECK(nlohmann::json::parse(launch({"--print-env", "--json"}, home).out)["variables"]["LD_PRELOAD"] ==
        preload_under(home));
}

TEST_CASE_FIXTURE(fixture, "with no driver the launcher says so, and runs the program") {
  folder.write("libcuda.so.1", "not a library");
  const ran done = launch({"--", "sh", "-c", R"(echo "[$LD_PRELOAD]"; exit 3)"}, {"LD_LIBRARY_PATH=" + folder.path()});
  CHECK(done.status == 3);
  CHECK(done.out == "[]\n");
  expect_words(done.err, {"no CUDA driver"});
}

TEST_CASE_FIXTURE(fixture, "doctor tells whether the device code of a program or a library can run") {
  const auto doctor = [](const std::string& file, const char* driver, const char* device, const std::string& toolkit) {
    const ran done = run({"env", cat({"JITWELD_DRIVER_VERSION=", driver}), "JITWELD_TOOLKIT=" + toolkit, launcher(),
                          "doctor", "--json", "--arch", device, input_path(file)});
    const nlohmann::json report = nlohmann::json::parse(done.out);
    CHECK(done.status == (report["ok"] == true ? 0 : 1));
    CHECK(report["ok"] == report["devices"][0]["runs"]);
    return report["devices"][0]["verdict"].get<std::string>();
  };
  const std::string toolkit = toolkit_root();
  for (const char* file : {"program", "libboth.so"}) {
    CHECK(doctor(file, "13.0", "sm_90", toolkit) == "runs");
    CHECK(doctor(file, "13.2", "sm_120", toolkit) == "driver-compiles");
    CHECK(doctor(file, "13.0", "sm_120", toolkit) == "needs-jitweld-run");
    CHECK(doctor(file, "13.0", "sm_120", folder.path()) == "needs-toolkit");
    CHECK(doctor(file, "12.8", "sm_90", toolkit) == "needs-driver");
    CHECK(doctor(file, "13.2", "sm_80", toolkit) == "no-code");
  }
  CHECK(doctor("program-ptx", "13.2", "sm_90", toolkit) == "driver-compiles");
  CHECK(doctor("program-ptx", "13.0", "sm_90", toolkit) == "needs-jitweld-run");
  CHECK(doctor("alone-finished.fatbin", "12.8", "sm_86", toolkit) == "needs-driver");

  const ran by_driver = run({launcher(), "doctor", "--arch", "sm_90", input_path("program-ptx")});
  expect_words(by_driver.out, {"PTX for sm_80", "driver: CUDA 13.0", "222", "jitweld run"});
  const ran host_only = run({launcher(), "doctor", "/bin/sh"});
  CHECK(host_only.status == 0);
  expect_words(host_only.out, {"no device code"});
  const ran damaged = run({launcher(), "doctor", folder.write("cut", text_of("program").substr(0, 999))});
  CHECK(damaged.status == 1);
  expect_words(damaged.err, {"cut", "damaged"});
}

}  // namespace test::proxy::launcher_test
