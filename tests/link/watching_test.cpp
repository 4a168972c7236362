// Events, cancellation, executors, threads and dumps.
#include <malloc.h>
#include <atomic>
#include <thread>

#include "tests/support/fixtures.hpp"

namespace test::link_watching_test {

namespace os = jw::detail::os;

TEST_CASE("a sink hears the start once, then progress, and later the hit") {
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 24, 0, "unused", nullptr});
  std::string heard;
  values.events = [&heard](const jw::event& news) {
    heard += news.kind == jw::event_kind::progress
                 ? cat({news.done, "/", news.total, " "})
                 : cat({news.kind == jw::event_kind::cache_hit ? "hit " : "start ", news.subject, " "});
  };
  jw::link_options options(jw::sm(90));
  options.name = "query";
  for (int i = 0; i < 2; ++i)
    CHECK(must(linker(values).link({module_of("m", large_kernels(3))}, options)).name() == "query");
  CHECK(heard == "start query 1/3 2/3 3/3 hit query ");
}

TEST_CASE("a cancelled link stops, and keeps the pieces that it finished") {
  jw::link_options options(jw::sm(90));
  jw::linker_config values{config().toolchain, jw::cache({1 << 24, 0, "unused", nullptr}), {1}, nullptr};
  values.events = [cancel = options.cancel.emplace()](const jw::event& news) {
    if (news.done == 2) cancel.cancel();
  };
  expect_error(linker(values).link({module_of("m", large_kernels(5))}, options), jw::error_kind::cancelled);
  CHECK(values.cache.counters().misses == 1 + 2);
  must(linker(values).link({module_of("m", large_kernels(5))}, jw::sm(90)));
  CHECK(values.cache.counters().memory_hits == 2);
}

TEST_CASE("a host's executor gets the work, and may run it after the link") {
  std::vector<std::function<void()>> postponed;
  jw::linker_config values = config();
  values.executor = {3, [&postponed](std::function<void()> task) { postponed.push_back(std::move(task)); }};
  CHECK(kernel_names(must(linker(values).link({module_of("m", large_kernels(3))}, jw::sm(90)))) == "k0 k1 k2");
  CHECK(postponed.size() == 2);
  for (const auto& task : postponed) task();
}

TEST_CASE("8 threads make 2,000 good and failing links on one linker") {
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 20, 0, "unused", nullptr});
  const jw::any_linker shared = linker(values);
  const jw::bytes caller = input_bytes("caller.cubin");
  const jw::linkable_code callee = input("callee.fatbin");
  const auto one_link = [&](int number) {
    const std::string name = cat({"n", number, "n"});
    const auto fails = [&name](const jw::result<jw::linked_image>& linked, jw::error_kind kind) {
      return !linked && linked.error().kind() == kind && contains(linked.error().message(), name);
    };
    if (number % 20 == 0) {
      const auto linked = shared.link({module_of("m", kernel_text(name))}, jw::sm(90));
      return linked && kernel_names(*linked) == name && contains(linked->info_log(), name);
    }
    if (number % 20 == 1) {
      const auto linked =
          shared.link({module_of("m", kernel_text("k", 1, cat({"mov.u32 %", name, ", 1;"})))}, jw::sm(90));
      return !linked && contains(linked.error().log(), name);
    }
    if (number % 100 == 2)
      return static_cast<bool>(shared.link({module_of("m", large_kernels(2, number / 400))}, jw::sm(90)));
    if (number % 4 == 2)
      return fails(shared.link({jw::cubin{name, caller}}, jw::sm(90)), jw::error_kind::undefined_symbol);
    if (number % 8 == 3)
      return fails(shared.link({jw::cubin{name, caller.slice(0, 999)}}, jw::sm(90)), jw::error_kind::bad_input);
    const auto linked = shared.link({jw::cubin{number % 2 == 0 ? "same" : name, caller}, callee}, jw::sm(90));
    return linked && kernel_names(*linked) == "fill";
  };
  std::atomic<int> right{0};
  const auto thousand_from = [&](int first) {
    std::vector<std::thread> threads;
    threads.reserve(8);
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&, thread] {
        for (int number = first + thread; number < first + 1000; number += 8) right += one_link(number) ? 1 : 0;
      });
    }
    for (std::thread& thread : threads) thread.join();
    return mallinfo2().uordblks;
  };
  const std::size_t half_way = thousand_from(0);
  const std::size_t at_end = thousand_from(1000);
  CHECK(right == 2000);
  // The cache's cap, and as much again for what the vendor leaks.
  CHECK(at_end < half_way + (2 << 20));
}

TEST_CASE("a dump replays to the same cubin, and names stay inside it and stay text") {
  const scratch folder;
  const scoped_variable dump("JITWELD_DUMP", folder.path("dump"));
  jw::source_options headers;
  headers.headers = {{"../../escape.h", "#define TWO 2"}};
  const jw::code_library inputs{
      jw::cubin{"../../x'; touch owned; '$(id)", input_bytes("caller.cubin")},
      jw::cuda_source{"-callee",
                      "#include \"../../escape.h\"\nextern \"C\" __device__ int twice(int x) { return TWO * x; }"}
          .with_options(headers)};
  jw::link_options options(jw::sm(90));
  options.variables = {"it's `id` $HOME"};
  options.max_registers = 40;
  const jw::linked_image image = must(linker().link(inputs, options));

  CHECK(os::list_directory(folder.path()) == std::vector<std::string>{"dump"});
  REQUIRE(os::list_directory(folder.path("dump")).size() == 1);
  const std::string made = os::glob(folder.path("dump"), "link-*").at(0);
  CHECK(os::glob(made, "*.ptx").size() == 1);
  CHECK(os::glob(made, "*.cu").size() == 1);
  const scoped_variable no_dump("JITWELD_DUMP", nullptr);
  const scoped_variable program("JITWELD", os::real_path(os::environment_variable("JITWELD_TEST_CLI")));
  const ran replayed = run({"sh", made + "/replay.sh", "--no-cache", "--toolkit", toolkit_root()});
  REQUIRE_MESSAGE(replayed.status == 0, replayed.err);
  CHECK(must(os::read_file(made + "/output")) == image.code());
  CHECK(os::glob(made, "owned").empty());

  const scoped_variable unwritable("JITWELD_DUMP", "/proc/sys/jitweld");
  expect_words(warnings_of(must(linker().link(inputs, options))), {"JITWELD_DUMP", "cannot be written"});
}

}  // namespace test::link_watching_test
