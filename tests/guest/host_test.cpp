// jitweld in a host that forks, dies, or runs short. Each scenario has a process of its own.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"

namespace test::guest_host_test {

namespace os = jw::detail::os;

constexpr const char* fast_route = "staged<ptxas, nvjitlink>";

jw::result<jw::linked_image> link_large(const jw::any_linker& with) {
  return with.link({module_of("m", large_kernels(3))}, jw::sm(90));
}

bool falls_back(const jw::result<jw::linked_image>& image, std::string_view cause) {
  return image && image->plan().route == "nvjitlink" && contains(warnings_of(*image), "in this process") &&
         contains(warnings_of(*image), cause);
}

pid_t start(const std::function<bool()>& scenario) {
  const pid_t child = fork();
  if (child != 0) return child;
  std::signal(SIGTERM, SIG_DFL);
  alarm(60);
  _exit(scenario() ? 0 : 1);
}

bool succeeds(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

void wait_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 6000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  REQUIRE(holds());
}

struct fixture {
  scratch folder;
  scratch temporary;
  scoped_variable variable{"TMPDIR", temporary.path()};

  // With a ptxas that runs `first` before the real one.
  jw::linker_config config_with_script(const std::string& first) const {
    jw::toolchain_options tools;
    tools.roots = {toolkit_root()};
    tools.ptxas = folder.write_script("ptxas", cat({"cd '", folder.path(), "'\nif [ \"$1\" != --version ]; then ",
                                                    first, "; fi\nexec '", toolkit_root(), "/bin/ptxas' \"$@\""}));
    return {jw::toolchain(tools), jw::cache({1 << 24, 0, "unused", nullptr}), {2}, nullptr};
  }
  bool exists(const std::string& name) const { return os::status_of(folder.path(name)).exists; }
};

TEST_CASE_FIXTURE(fixture, "the child of a fork during a staged link makes the same link, and keeps the cache") {
  const jw::linker_config values = config_with_script("touch started; until [ -e go ]; do sleep 0.01; done");
  const jw::any_linker with = linker(values);
  const auto link_small = [&with] {
    return with.link({module_of("small", kernel_text("k"))}, relocatable(jw::sm(90)));
  };
  must(link_small());
  std::future<bool> parent = std::async(std::launch::async, [&with] { return link_large(with).has_value(); });
  wait_until([this] { return exists("started"); });
  const pid_t child =
      start([&] { return link_large(with) && link_small() && values.cache.counters().memory_hits == 1; });
  folder.write("go", "");
  CHECK(succeeds(child));
  CHECK(parent.get());
}

TEST_CASE_FIXTURE(fixture, "the child of a fork during a call into nvJitLink links too") {
  std::promise<void> inside;
  std::promise<void> forked;
  const pid_t host = getpid();
  jw::linker_config values = config();
  values.events = [&](const jw::event& news) {
    if (news.kind != jw::event_kind::progress || getpid() != host) return;
    inside.set_value();
    forked.get_future().wait();
  };
  const jw::any_linker with = linker_for("nvjitlink", values);
  std::future<bool> parent = std::async(std::launch::async, [&with] { return link_large(with).has_value(); });
  inside.get_future().wait();
  const pid_t child = start([&] { return link_large(with).has_value(); });
  forked.set_value();
  CHECK(succeeds(child));
  CHECK(parent.get());
}

TEST_CASE_FIXTURE(fixture, "a child inherits no descriptor") {
  const int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 100);
  must(link_large(
      linker(config_with_script(cat({"touch ran; [ ! -e /proc/$$/fd/", inheritable, " ] || touch inherited"})))));
  close(inheritable);
  CHECK(exists("ran"));
  CHECK(!exists("inherited"));
}

TEST_CASE_FIXTURE(fixture, "a host with no standard streams links, and hears ptxas") {
  CHECK(succeeds(start([] {
    for (const int stream : {0, 1, 2}) close(stream);
    const jw::result<jw::linked_image> image = link_large(linker(config_under(toolkit_root())));
    return image && image->plan().route == fast_route && image->kernels()[0].spill_store_bytes;
  })));
}

TEST_CASE_FIXTURE(fixture, "children end with the host, and a later link removes their files") {
  const jw::linker_config values = config_with_script("echo $$ >id.$$; mv id.$$ id; exec sleep 600");
  const pid_t host = start([&values] { return link_large(linker(values)).has_value(); });
  wait_until([this] { return exists("id"); });
  kill(host, SIGKILL);
  CHECK(!succeeds(host));
  const std::string status =
      cat({"/proc/", jw::detail::trim(must(os::read_file(folder.path("id"))).view()), "/status"});
  wait_until([&status] {
    const jw::result<jw::bytes> text = os::read_file(status);
    return !text || contains(text->view(), "zombie");
  });
  REQUIRE(!os::list_directory(temporary.path()).empty());
  must(link_large(linker(config_under(toolkit_root()))));
  CHECK(os::list_directory(temporary.path()).empty());
}

// Leaves the process `spare` descriptors while `action` runs.
bool with_few_descriptors(int spare, const std::function<bool()>& action) {
  const rlimit few{64, 64};
  setrlimit(RLIMIT_NOFILE, &few);
  std::vector<int> held;
  for (int next = dup(STDERR_FILENO); next >= 0; next = dup(STDERR_FILENO)) held.push_back(next);
  for (; spare > 0; --spare, held.pop_back()) close(held.back());
  const bool outcome = action();
  for (const int one : held) close(one);
  return outcome;
}

TEST_CASE_FIXTURE(fixture, "with no descriptors the default linker links in the process, and does not remember that") {
  int linked_before = 0;
  SUBCASE("before any tool was found") {}
  SUBCASE("before ptxas was found") { linked_before = 1; }
  SUBCASE("after a staged link") { linked_before = 2; }
  CHECK(succeeds(start([linked_before] {
    const jw::any_linker with = linker(config_under(toolkit_root()));
    if (linked_before > 0 &&
        !(linked_before == 1 ? with.link({module_of("m", kernel_text("k"))}, jw::sm(90)) : link_large(with)))
      return false;
    const bool coped = with_few_descriptors(linked_before == 0 ? 0 : 1, [&] {
      const jw::result<jw::linked_image> image = link_large(with);
      return falls_back(image, std::strerror(EMFILE)) ||
             (linked_before == 0 && !image && contains(image.error().message(), std::strerror(EMFILE)));
    });
    const jw::result<jw::linked_image> after = link_large(with);
    return coped && after && after->plan().route == fast_route && after->warnings().empty();
  })));
}

TEST_CASE_FIXTURE(fixture, "with no room for its files the default linker links in the process; a named route fails") {
  // The first limit stops the input, and the second only the output.
  for (const rlim_t most_bytes : {rlim_t{16}, rlim_t{1024}}) {
    CHECK(succeeds(start([most_bytes] {
      std::signal(SIGXFSZ, SIG_IGN);
      const rlimit small{most_bytes, most_bytes};
      setrlimit(RLIMIT_FSIZE, &small);
      jw::link_options named(jw::sm(90));
      named.backend = "ptxas";
      const jw::result<jw::linked_image> refused = linker().link({module_of("m", large_kernels(3))}, named);
      return falls_back(link_large(linker()), "TMPDIR") && !refused && contains(refused.error().message(), "TMPDIR");
    })));
  }
  CHECK(os::list_directory(temporary.path()).empty());
}

TEST_CASE_FIXTURE(fixture, "the command line reports a lack of memory as an error") {
  folder.write("huge.ptx", ptx_text("//" + std::string(std::size_t{200} << 20, 'x')));
  const std::string program = os::real_path(os::environment_variable("JITWELD_TEST_CLI"));
  const ran result =
      run({"sh", "-c", R"(ulimit -v 200000; exec "$0" link --json --arch sm_90 huge.ptx)", program}, folder.path());
  CHECK(result.status == 1);
  expect_words(result.err, {"error[limit-exceeded]", "memory"});
  expect_words(result.out, {"limit-exceeded"});
}

}  // namespace test::guest_host_test
