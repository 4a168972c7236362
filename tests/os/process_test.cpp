#include <doctest/doctest.h>

#include "jitweld/detail/os/file.hpp"
#include "jitweld/detail/os/system_library.hpp"
#include "jitweld/detail/os/temp_directory.hpp"
#include "tests/support/threads.hpp"

namespace os_process_test {

namespace os = jitweld::detail::os;
using jitweld::detail::trim;
using words = std::vector<std::string>;

// The same script for sh and for cmd.exe.
os::process_request script([[maybe_unused]] const std::string& sh, [[maybe_unused]] const std::string& cmd) {
#ifdef _WIN32
  return {{os::environment_variable("ComSpec"), "/d", "/c", cmd}, {}, std::chrono::seconds(40), {}};
#else
  return {{"/bin/sh", "-c", sh}, {}, std::chrono::seconds(40), {}};
#endif
}

os::process_request endless() { return script("exec sleep 100", "for /l %i in (1,1,2000000000) do @rem"); }

TEST_CASE("process: both streams and the exit status come back") {
  const os::process_outcome ran = os::run_process(script("echo out; exit 3", "echo out&exit 3"));
  CHECK(ran.end == os::process_end::exited);
  CHECK(ran.status == 3);
  CHECK(std::string(trim(ran.output)) == "out");
  CHECK(std::string(trim(os::run_process(script("echo err >&2", "echo err>&2")).output)) == "err");
}

TEST_CASE("process: output larger than a pipe comes back whole") {
  const os::temp_directory folder;
  const std::string content(1500000, 'x');
  REQUIRE(os::write_file(folder.path() + "/data", content, os::write_mode::create_private) == 0);
  os::process_request request = script("cat \"$TMPDIR/data\"", "cd /d %TMP% && type data");
  request.temp_dir = folder.path();
  const os::process_outcome ran = os::run_process(request);
  CHECK(ran.status == 0);
  CHECK((ran.output == content));
}

TEST_CASE("process: the child gets our variables, and its own temporary folder") {
  const os::temp_directory folder;
  os::process_request request = script("echo \"$TMPDIR\"", "echo %TEMP%");
  request.temp_dir = folder.path();
  CHECK(os::real_path(std::string(trim(os::run_process(request).output))) == os::real_path(folder.path()));
  request.arguments = script("printenv PATH", "echo %SystemRoot%").arguments;
  const char* const variable = request.arguments[0] == "/bin/sh" ? "PATH" : "SystemRoot";
  CHECK(std::string(trim(os::run_process(request).output)) == os::environment_variable(variable));
}

TEST_CASE("process: the child has nothing to read") {
  const os::process_outcome ran = os::run_process(script("cat", "set /p line="));
  CHECK(ran.end == os::process_end::exited);
  CHECK(ran.output.empty());
}

TEST_CASE("process: arguments stay text") {
  const words given{"",  "two words", "$(echo x)", "`echo x`", "a;b&c|d>e", "*",         "%PATH%",    "\"",
                    "'", "\\",        "a b\\",     "\\\"",     "a\\\\\" b", "tab\there", "new\nline", "\xe6\xa0\xb8"};
  words received;
#ifdef _WIN32
  // No program that ships with Windows prints its arguments, so ask the system's own splitter.
  std::string why;
  void* shell = os::open_system_library("shell32.dll", why);
  REQUIRE(shell != nullptr);
  const auto split =
      reinterpret_cast<wchar_t** (*)(const wchar_t*, int*)>(os::find_symbol(shell, "CommandLineToArgvW"));
  words arguments{"C:/Program Files/ptxas.exe"};
  arguments.insert(arguments.end(), given.begin(), given.end());
  int count = 0;
  wchar_t** parts = split(os::win32::command_line(arguments).c_str(), &count);
  for (int i = 1; i < count; ++i) received.push_back(os::win32::narrow(parts[i]));
#else
  os::process_request request = script(R"(printf '<%s\0' "$@")", "");
  request.arguments.emplace_back("sh");
  request.arguments.insert(request.arguments.end(), given.begin(), given.end());
  const std::string output = os::run_process(request).output;
  for (const std::string_view part : jitweld::detail::split(output, '\0')) received.emplace_back(part.substr(1));
#endif
  CHECK(received == given);
}

TEST_CASE("process: a program that is absent does not run") {
  const os::temp_directory folder;
  const os::process_outcome ran = os::run_process({{folder.path() + "/absent"}, {}, std::chrono::seconds(40), {}});
  // Where posix_spawn cannot share memory with the child, as under qemu, it reports this as status 127.
  CHECK((ran.end == os::process_end::not_started ? ran.status == ENOENT : ran.status == 127));
}

#ifdef _WIN32
TEST_CASE("process: what only a shell could run, or a command line cannot hold, is refused") {
  const os::temp_directory folder;
  const std::string batch = folder.path() + "/ptxas.BAT";
  REQUIRE(os::write_file(batch, "@echo ran", os::write_mode::create_private) == 0);
  const auto refusal = [](const os::process_request& request) {
    const os::process_outcome ran = os::run_process(request);
    return ran.end == os::process_end::not_started ? ran.status : 0;
  };
  CHECK(refusal({{batch}, {}, std::chrono::seconds(40), {}}) == ENOEXEC);
  CHECK(refusal(script("", std::string(40000, 'x'))) == E2BIG);
  CHECK(refusal(script("", std::string("rem\0more", 8))) == EINVAL);
}
#endif

TEST_CASE("process: a crash is told from an exit") {
  CHECK(os::run_process(script("kill -KILL $$", "exit -1073741819")).end == os::process_end::crashed);
  CHECK(os::run_process(script("exit 255", "exit -1")).end == os::process_end::exited);
}

TEST_CASE("process: it is killed at the deadline") {
  os::process_request request = endless();
  request.deadline = std::chrono::milliseconds(200);
  const auto start = std::chrono::steady_clock::now();
  CHECK(os::run_process(request).end == os::process_end::timed_out);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  CHECK(seconds >= 0.2);
  CHECK(seconds < 20);
}

TEST_CASE("process: another thread can cancel it, and its own children end meanwhile") {
  os::process_request request = endless();
  request.cancel.emplace();
  os::process_end ends[2] = {};
  const auto run = [&](std::size_t i) -> jitweld::result<void> {
    ends[i] = os::run_process(i == 0 ? request : script("sleep 0.1", "rem")).end;
    request.cancel->cancel();
    return {};
  };
  REQUIRE(test::run_in_parallel({2}, 2, run));
  CHECK(ends[0] == os::process_end::cancelled);
  CHECK(ends[1] == os::process_end::exited);
}

}  // namespace os_process_test
