// The host's signals, limits and handles.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "tests/support/fixtures.hpp"

namespace test::guest_signals_test {

bool holds_in_child(const std::function<bool()>& scenario) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(scenario() ? 0 : 1);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST_CASE("a Ctrl-C that the host handles does not reach ptxas") {
  const scratch folder;
  CHECK(holds_in_child([&folder] {
    jw::toolchain_options tools;
    tools.roots = {toolkit_root()};
    tools.ptxas =
        folder.write_script("ptxas", cat({"kill -INT -", getpid(), "; exec '", toolkit_root(), "/bin/ptxas' \"$@\""}));
    static volatile std::sig_atomic_t interrupts = 0;
    std::signal(SIGINT, [](int) { interrupts = 1; });
    return setpgid(0, 0) == 0 &&
           linker_for("staged<ptxas, nvlink>", config_of(tools)).link({module_of("m", kernel_text("k"))}, jw::sm(90)) &&
           interrupts == 1;
  }));
}

TEST_CASE("NVRTC leaves the limit on the stack alone, and can still recurse beyond it") {
  CHECK(holds_in_child([] {
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    const rlim_t set_by_host = limit.rlim_cur = rlim_t{1} << 20;
    setrlimit(RLIMIT_STACK, &limit);
    std::atomic<bool> is_done{false};
    std::future<bool> stayed = std::async(std::launch::async, [&] {
      for (; !is_done && limit.rlim_cur == set_by_host; std::this_thread::yield()) getrlimit(RLIMIT_STACK, &limit);
      return limit.rlim_cur == set_by_host;
    });
    const jw::cuda_source deep{
        cat({"__global__ void k(int* p) { *p = ", std::string(5000, '('), 1, std::string(5000, ')'), "; }"})};
    const bool has_compiled = linker().compile(deep, jw::code_kind::ptx, jw::sm(90)).has_value();
    is_done = true;
    return stayed.get() && has_compiled;
  }));
}

TEST_CASE("the largest deadline is none") {
  jw::toolchain_options tools = tools_with_worker();
  tools.deadline = tools.worker_idle_time = std::chrono::milliseconds::max();
  jw::link_options isolated(jw::sm(90));
  isolated.isolate = true;
  const jw::any_linker with = linker(config_of(tools));
  CHECK(must(with.link({module_of("m", kernel_text("k"))}, jw::sm(90))).plan().whole_program);
  CHECK(kernel_names(must(with.link({input("alone.cu")}, isolated))) == "fill");
}

TEST_CASE("an event may drop the last handle of its own link") {
  for (const jw::event_kind kind : {jw::event_kind::progress, jw::event_kind::link_finished}) {
    std::mutex guard;
    std::optional<jw::pending<jw::linked_image>> running;
    // The link lets go of its sink when it has ended.
    auto ended = std::make_shared<std::promise<void>>();
    const std::future<void> end = ended->get_future();
    {
      jw::linker_config values = config();
      values.detailed_events = true;
      values.events = [&, kind, ended = std::move(ended)](const jw::event& news) {
        const std::lock_guard<std::mutex> lock(guard);
        if (news.kind == kind) running.reset();
      };
      const std::lock_guard<std::mutex> lock(guard);
      running = linker(values).link_async({module_of("m", large_kernels(3))}, jw::sm(90));
    }
    REQUIRE(end.wait_for(std::chrono::minutes(1)) == std::future_status::ready);
    CHECK(!running);
  }
}

}  // namespace test::guest_signals_test
