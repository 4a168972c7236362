// Events, cancellation, executors and threads.
#include <malloc.h>
#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "jitweld/jitweld.hpp"
#include "tests/support/fixtures.hpp"

namespace test::own_policies_watching_test {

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

// Counts the compiles that run at once.
struct counting_compiler : jw::ptxas_compiler {
  struct tally {
    std::atomic<int> running{0};
    std::atomic<bool> exceeded{false};
  };
  jw::result<jw::link_output> compile(const jw::compile_job& job) const {
    if (++counts->running > 2) counts->exceeded = true;
    const jw::detail::at_exit leave([this] { --counts->running; });
    if (contains(job.ptx, "throws")) throw std::bad_alloc();
    return ptxas_compiler::compile(job);
  }
  std::shared_ptr<tally> counts = std::make_shared<tally>();
};
using counted = jw::staged<counting_compiler, jw::nvjitlink_backend>;
using counted_linker = jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, counted>;

TEST_CASE("jobs bounds all the links of a linker, and a scheduler those of several") {
  const counted backend;
  jw::linker_config values = config();
  std::vector<counted_linker> linkers;
  SUBCASE("one linker") {
    values.executor.jobs = 2;
    linkers.assign(8, counted_linker(values, {}, backend));
  }
  SUBCASE("several") {
    values.scheduler.emplace(2);
    for (int i = 0; i < 8; ++i) linkers.emplace_back(values, jw::system_probe{}, backend);
  }
  std::vector<std::future<bool>> links;
  links.reserve(linkers.size());
  for (const counted_linker& one : linkers) {
    links.push_back(std::async(
        std::launch::async, [&one] { return one.link({module_of("m", large_kernels(3))}, jw::sm(90)).has_value(); }));
  }
  for (std::future<bool>& one : links) CHECK(one.get());
  CHECK(!backend.compiler.counts->exceeded);
}

TEST_CASE("an exception reaches the caller after the link's threads have stopped, and the linker stays usable") {
  struct throwing_store : jw::cache_store {
    explicit throwing_store(std::function<void()> action) : on_save(std::move(action)) {}
    std::optional<jw::bytes> load(const std::string& /*name*/) override { return {}; }
    bool save(const std::string& /*name*/, std::string_view /*entry*/) override { return on_save(), true; }
    std::function<void()> on_save;
  };
  std::atomic<bool> armed{true};
  const auto trouble = [&armed] {
    if (armed) throw std::bad_alloc();
  };
  std::vector<std::thread> pool;
  jw::linker_config values{config().toolchain, jw::cache({1 << 24, 0, "unused", nullptr}), {3}, nullptr};
  std::string body = large_kernels(6);
  SUBCASE("from a compiler") { body += kernel_text("throws", 1, {}, large); }
  SUBCASE("from a store") { values.cache = jw::cache({1 << 24, 0, {}, std::make_shared<throwing_store>(trouble)}); }
  SUBCASE("from a sink") {
    values.events = [&](const jw::event& news) {
      if (news.kind == jw::event_kind::progress) trouble();
    };
  }
  SUBCASE("from an executor") {
    values.executor.post = [&](std::function<void()> task) {
      if (!pool.empty()) trouble();
      pool.emplace_back(std::move(task));
    };
  }
  const counted backend;
  const counted_linker with(values, {}, backend);
  CHECK_THROWS_AS(static_cast<void>(with.link({module_of("m", body)}, jw::sm(90))), std::bad_alloc);
  CHECK(backend.compiler.counts->running == 0);
  armed = false;
  CHECK(must(with.link({module_of("m", large_kernels(6))}, jw::sm(90))).kernels().size() == 6);
  for (std::thread& thread : pool) thread.join();
}

TEST_CASE("a link of the same inputs from a callback does not hang, on its thread or on another") {
  for (const std::launch policy : {std::launch::deferred, std::launch::async}) {
    jw::linker_config values{config().toolchain, jw::cache({1 << 24, 0, "unused", nullptr}), {1}, nullptr};
    std::optional<jw::any_linker> with;
    const auto link = [&with] { return with->link({module_of("m", large_kernels(3))}, jw::sm(90)).has_value(); };
    std::atomic<bool> entered{false};
    bool inner = false;
    values.events = [&](const jw::event& news) {
      if (news.kind == jw::event_kind::progress && !entered.exchange(true)) inner = std::async(policy, link).get();
    };
    with = linker(values);
    CHECK(link());
    CHECK(inner);
  }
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

}  // namespace test::own_policies_watching_test
