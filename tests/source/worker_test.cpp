// Workers: what they take, and how they end.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "tests/support/reference.hpp"

namespace test::source_worker_test {

namespace os = jw::detail::os;
using std::chrono::milliseconds;

// Also those that have ended and were not waited for.
std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> found;
  for (const std::string& name : os::list_directory("/proc")) {
    const jw::result<jw::bytes> status = os::read_file(cat({"/proc/", name, "/status"}));
    if (jw::detail::is_digit(name[0]) && status && contains(status->view(), cat({"PPid:\t", parent, "\n"})))
      found.push_back(std::stoi(name));
  }
  return found;
}
std::vector<pid_t> children() { return children_of(getpid()); }

void wait_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 6000 && !holds(); ++tries) std::this_thread::sleep_for(milliseconds(10));
  REQUIRE(holds());
}

jw::cuda_source small(int number) {
  return {cat({"s", number, ".cu"}), cat({"#include <cstdint>\nextern \"C\" __global__ void k", number,
                                          "(std::int8_t* p) { *p = ", number, "; }"})};
}

struct fixture {
  scratch folder;
  scratch temporary;
  scoped_variable variable{"TMPDIR", temporary.path()};
  jw::toolchain_options tools = tools_with_worker();
  jw::link_options isolated = [] {
    jw::link_options options(jw::sm(90));
    options.isolate = true;
    return options;
  }();

  // It takes NVRTC minutes.
  const jw::cuda_source endless{"endless.cu", R"(
    template <long N, int Depth> struct tree { static const long size = tree<2 * N, Depth - 1>::size + tree<2 * N + 1, Depth - 1>::size; };
    template <long N> struct tree<N, 0> { static const long size = 1; };
    __global__ void k(long* p) { *p = tree<1, 40>::size; })"};

  // The command line is read first, since until its exec a child shows the libraries of its parent.
  static pid_t busy_worker(pid_t host = getpid()) {
    const auto shows = [](pid_t child, const char* file, std::string_view text) {
      const jw::result<jw::bytes> content = os::read_file(cat({"/proc/", child, "/", file}));
      return content && contains(content->view(), text);
    };
    pid_t worker = 0;
    wait_until([&] {
      for (const pid_t child : children_of(host)) {
        if (shows(child, "cmdline", "--jitweld-worker") && shows(child, "maps", "libnvrtc-builtins")) worker = child;
      }
      return worker != 0;
    });
    return worker;
  }
};

TEST_CASE_FIXTURE(fixture, "workers give the code of the process, are bounded by jobs, and end with their toolchain") {
  std::vector<jw::linkable_code> sources(12, small(0));
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = small(static_cast<int>(i));
  const jw::linked_image alone = must(linker(config_under(toolkit_root())).link(sources, jw::sm(90)));
  expect_words(alone.plan().explain(), {"no worker process", "serve_if_worker"});
  {
    jw::linker_config values = config_of(tools);
    values.executor.jobs = 3;
    const jw::any_linker with = linker(values);
    const jw::linked_image image = must(with.link(sources, jw::sm(90)));
    CHECK(image.code() == alone.code());
    CHECK(!contains(image.plan().explain(), "no worker"));
    CHECK(!children().empty());

    jw::link_options debug(jw::sm(90));
    debug.debug = true;
    must(with.link(sources, debug));
    wait_until([] { return children().size() <= 3; });
    CHECK(must(with.link(sources, isolated)).code() == alone.code());
  }
  CHECK(children().empty());
  CHECK(os::glob(temporary.path(), "*").empty());
}

TEST_CASE_FIXTURE(fixture, "a worker is used again, follows the working directory, and ends when idle") {
  const jw::any_linker with = linker(config_of(tools));
  must(with.link({small(1)}, isolated));
  const std::vector<pid_t> first = children();
  REQUIRE(first.size() == 1);
  folder.write("name.h", "#define NAME here");
  const std::filesystem::path before = std::filesystem::current_path();
  const jw::cuda_source relative{"k.cu", "#include \"name.h\"\nextern \"C\" __global__ void NAME() {}"};
  std::filesystem::current_path(folder.path());
  const jw::result<jw::linked_image> image = with.link({relative}, isolated);
  std::filesystem::current_path(before);
  CHECK(kernel_names(must(image)) == "here");
  expect_error(with.link({jw::cuda_source{"bad.cu", "wrong;"}}, isolated), jw::error_kind::compile_failed,
               {"bad.cu:1"});
  CHECK(children() == first);

  tools.worker_idle_time = milliseconds(1);
  const jw::any_linker impatient = linker(config_of(tools));
  for (int i = 0; i < 2; ++i) {
    must(impatient.link({small(i)}, isolated));
    wait_until([&first] { return children() == first; });
  }
}

TEST_CASE_FIXTURE(fixture, "a worker that crashes, is cancelled or hangs gives an error, and is replaced") {
  const jw::any_linker with = linker(config_of(tools));
  std::future<jw::result<jw::linked_image>> link =
      std::async(std::launch::async, [&] { return with.link({endless}, isolated); });
  kill(busy_worker(), SIGKILL);
  expect_error(link.get(), jw::error_kind::compile_failed, {"endless.cu", "crashed in a worker (status 9)"});
  wait_until([] { return children().empty(); });

  jw::link_options cancellable(jw::sm(90));
  cancellable.cancel.emplace();
  link = std::async(std::launch::async, [&] { return with.link({endless}, cancellable); });
  busy_worker();
  cancellable.cancel->cancel();
  expect_error(link.get(), jw::error_kind::cancelled);
  wait_until([] { return children().empty(); });

  must(with.link({small(1)}, isolated));
  const pid_t idle = busy_worker();
  kill(idle, SIGKILL);
  siginfo_t ended{};
  waitid(P_PID, static_cast<id_t>(idle), &ended, WEXITED | WNOWAIT);
  must(with.link({small(2)}, isolated));

  tools.deadline = milliseconds(3000);
  expect_error(linker(config_of(tools)).link({endless}, isolated), jw::error_kind::compile_failed,
               {"endless.cu", "deadline of 3000 ms"});
}

TEST_CASE_FIXTURE(fixture, "a worker ends with a host that is killed, and leaves no files") {
  const pid_t host = fork();
  if (host == 0) _exit(linker(config_of(tools)).link({endless}, isolated) ? 0 : 1);
  const std::string program = cat({"/proc/", busy_worker(host), "/exe"});
  kill(host, SIGKILL);
  waitpid(host, nullptr, 0);
  wait_until([&program] { return !os::status_of(program).exists; });
  CHECK(os::glob(temporary.path(), "*").empty());
}

TEST_CASE_FIXTURE(fixture, "without a worker that works, isolate is refused and all else goes on") {
  expect_error(linker().link({small(1)}, isolated), jw::error_kind::tool_missing, {"isolate", "JITWELD_WORKER"});
  jw::link_options debug(jw::sm(90));
  debug.debug = true;
#ifdef __SANITIZE_THREAD__
  const char* const absence = "did not answer";  // it turns vfork into fork, so the child's errno is lost
#else
  const char* const absence = "could not be started";
#endif
  const std::pair<std::string, const char*> faulty[] = {
      {folder.path("absent"), absence},
      {folder.write_script("quiet", "exit 0"), "same release"},
      {folder.write_script("newer", R"(printf '\032\0\0\0\0\0\0\0jitweld worker, protocol 9' >&0; exec cat)"),
       "same release"}};
  for (const auto& [program, cause] : faulty) {
    tools.worker = program;
    const jw::any_linker with = linker(config_of(tools));
    expect_error(with.link({small(1)}, isolated), jw::error_kind::tool_missing, {program, cause});
    expect_words(warnings_of(must(with.link({small(1)}, debug))), {"no worker was used", cause});
  }
}

TEST_CASE_FIXTURE(fixture,
                  "a worker that was once slow to start is tried again, and its option outranks the variable") {
  const scoped_variable none("JITWELD_WORKER", "none");
  tools.worker = folder.write_script(
      "slow",
      cat({R"([ -e "$0.started" ] || { : >"$0.started"; exec sleep 600; }; exec ')", tools.worker, R"(' "$@")"}));
  tools.deadline = milliseconds(3000);
  const jw::any_linker with = linker(config_of(tools));
  expect_error(with.link({small(1)}, isolated), jw::error_kind::tool_missing, {"did not answer within 3000 ms"});
  wait_until([&] { return with.link({small(1)}, isolated).has_value(); });
}

TEST_CASE_FIXTURE(fixture, "a host whose file was replaced is still its own worker") {
  // Opening the pipe returns when the command line reads it, and so is running.
  const std::string script = R"(cp "$0" host; mkfifo k.cu
    ./host link --isolate --no-cache --arch sm_90 --toolkit "$1" k.cu &
    { rm host; echo broken >host; echo '__global__ void k() {}'; } >k.cu
    wait $!)";
  const ran result = run({"sh", "-ec", script, tools.worker, toolkit_root()}, folder.path());
  CHECK_MESSAGE(result.status == 0, result.err);
}

TEST_CASE_FIXTURE(fixture, "jitweld-worker serves when the environment names it, and the command line serves itself") {
  {
    const scoped_variable named("JITWELD_WORKER", os::real_path("src/worker/jitweld-worker"));
    CHECK(kernel_names(must(linker(config_under(toolkit_root())).link({small(1), input("alone.ltoir")}, isolated))) ==
          "fill k1");
  }
  CHECK(run({"src/worker/jitweld-worker"}).status == 2);
  const std::vector<std::string> line{"link",      "--isolate",    "--no-cache",          "--arch=sm_90",
                                      "--toolkit", toolkit_root(), input_path("alone.cu")};
  CHECK(run_cli(line).status == 0);
  const scoped_variable none("JITWELD_WORKER", "none");
  expect_words(run_cli(line).err, {"isolate needs a worker"});
}

TEST_CASE_FIXTURE(fixture,
                  "of 1,000 cubins and LTO-IR files with a few bytes changed, none crashes or hangs an isolated host") {
  tools.deadline = milliseconds(5000);
  const jw::any_linker with = linker(config_of(tools));
  const jw::bytes good[] = {input_bytes("alone.cubin"), input_bytes("alone.ltoir")};
  std::mt19937 random(13);
  std::map<std::string, int> outcomes;
  for (std::size_t round = 0; round < 1000; ++round) {
    std::string changed(good[round % 2].view());
    for (unsigned left = 1 + random() % 4; left != 0; --left)
      changed[random() % changed.size()] = static_cast<char>(random());
    const jw::result<jw::linked_image> image = with.link({jw::detect_code("damaged", changed)}, isolated);
    const std::string message = image ? "" : image.error().message();
    ++outcomes[image                           ? "linked"
               : contains(message, "crashed")  ? "crashed"
               : contains(message, "deadline") ? "hung"
                                               : "refused"];
  }
  for (const auto& [outcome, count] : outcomes) MESSAGE(cat({count, " ", outcome}));
  CHECK(outcomes["crashed"] > 0);
  CHECK(kernel_names(must(with.link({input("alone.ltoir")}, isolated))) == "fill");
}

}  // namespace test::source_worker_test
