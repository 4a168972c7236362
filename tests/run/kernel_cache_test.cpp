// The kernel cache and background links, with real links and a fake driver.
#include <thread>

#include "jitweld/utility/serialize.hpp"
#include "tests/run/fake_gpu.hpp"

namespace test::run_kernel_cache_test {

struct fixture {
  fixture(const fixture&) = delete;
  fixture& operator=(const fixture&) = delete;
  fixture() = default;
  ~fixture() {
    CHECK(gpu.loaded == 0);
    CHECK(gpu.unloaded_too_soon == 0);
  }

  jw::kernel_cache cache_of(std::size_t capacity, bool tiered = false) const {
    return jw::kernel_cache(with, {capacity, {}, tiered});
  }

  auto maker() {
    return [this] { return (++made, module_of("m", kernel_text("k"))); };
  }

  void in_threads(int count, const std::function<void(int)>& work) const {
    std::vector<std::thread> threads;
    for (int i = 0; i < count; ++i) threads.emplace_back([&, i] { fake_gpu::stack() = {gpu.first}, work(i); });
    for (std::thread& thread : threads) thread.join();
  }

  fake_gpu gpu;
  jw::any_linker with = linker(gpu.config());
  std::atomic<int> made{0};
};

void wait_until(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 12000 && !holds(); ++tries) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  REQUIRE(holds());
}

TEST_CASE_FIXTURE(fixture, "threads that miss together make a key once, while other keys go on") {
  const jw::kernel_cache kernels = cache_of(8);
  std::atomic<int> wrong{0};
  in_threads(8, [&](int) {
    const auto slow = [&] { return must(kernels.get("inner", maker())), maker()(); };
    for (int i = 0; i < 100; ++i) wrong += kernels.get("outer", slow)->kernel("k") ? 0 : 1;
  });
  CHECK(wrong == 0);
  CHECK(made == 2);
  CHECK(kernels.counters().hits == 799);
  CHECK(kernels.counters().misses == 2);
}

TEST_CASE_FIXTURE(fixture, "the least recently used module goes, but not under a caller or under queued work") {
  const jw::kernel_cache kernels = cache_of(2);
  const auto use = [&](const char* key) { return must(must(kernels.get(key, maker())).kernel("k")); };
  std::optional<jw::loaded_kernel> held = use("a");
  for (const char* key : {"b", "b", "a", "c", "a"}) must(jw::launch(use(key), {1, 1}, &made));
  CHECK(made == 3);
  CHECK(gpu.loaded == 2);
  kernels.clear();
  CHECK(kernels.counters().modules == 0);
  CHECK(kernels.counters().evictions == 1);
  CHECK(gpu.loaded == 1);
  must(jw::launch(*held, {1, 1}, &made));
  held.reset();
  CHECK(gpu.loaded == 0);
}

TEST_CASE_FIXTURE(fixture, "hits, misses, evictions and clearing from many threads keep the bound") {
  const jw::kernel_cache kernels = cache_of(3);
  std::atomic<int> wrong{0};
  in_threads(6, [&](int thread) {
    for (int i = 0; i < 60; ++i) {
      const std::string key = cat({(i * 7 + thread) % 5});
      const auto module = thread == 0 ? kernels.get_async(key, maker()).wait() : kernels.get(key, maker());
      wrong += module && module->kernel("k") && kernels.counters().modules <= 3 ? 0 : 1;
      if (thread == 1 && i % 20 == 0) kernels.clear();
    }
  });
  CHECK(wrong == 0);
  CHECK(kernels.counters().hits + kernels.counters().misses == 360);
}

TEST_CASE_FIXTURE(fixture, "each context has its own module and target, and a reset context a new one") {
  const jw::kernel_cache kernels = cache_of(8);
  const jw::shared_module first = must(kernels.get("a", maker()));
  fake_gpu::stack() = {gpu.second};
  CHECK(first.image().target() == jw::sm(90));
  CHECK(must(kernels.get_async("a", maker()).wait()).image().target() == jw::sm(80));
  must(jw::launch(must(first.kernel("k")), {1, 1}, &made));
  must(first.function("k"));
  CHECK(fake_gpu::stack() == std::vector{gpu.second});
  fake_gpu::stack() = {};
  expect_error(kernels.get("a", maker()), jw::error_kind::no_context, {"cudaSetDevice"});
  expect_error(kernels.get_async("a", maker()).wait(), jw::error_kind::no_context);
}

TEST_CASE_FIXTURE(fixture, "a module of a context that was reset is neither served nor unloaded") {
  const jw::kernel_cache kernels = cache_of(8);
  must(kernels.get("a", maker()));
  ++gpu.resets;
  must(kernels.get("a", maker()));
  CHECK(made == 2);
  kernels.clear();
  CHECK(gpu.loaded.exchange(0) == 1);
}

TEST_CASE_FIXTURE(fixture, "no failure is kept, and none leaves a waiter behind") {
  const jw::kernel_cache kernels = cache_of(8);
  const auto refuse = []() -> jw::result<jw::code_library> {
    return jw::error(jw::error_kind::bad_input, "no such query");
  };
  const auto throw_up = []() -> jw::code_library { throw std::runtime_error("from make"); };
  expect_error(kernels.get("a", refuse), jw::error_kind::bad_input, {"no such query"});
  expect_error(kernels.get("a", [] { return module_of("m", "nonsense"); }), jw::error_kind::compile_failed);
  CHECK_THROWS_WITH(static_cast<void>(kernels.get("a", throw_up)), "from make");
  CHECK_THROWS_WITH(static_cast<void>(kernels.get_async("a", throw_up).wait()), "from make");
  CHECK(kernels.counters().failures == 4);
  must(kernels.get("a", [&] {
    expect_error(kernels.get("a", maker()), jw::error_kind::bad_input, {"'a'", "while it makes"});
    return maker()();
  }));
}

TEST_CASE_FIXTURE(fixture, "nothing is unloaded during a capture, and a graph keeps its module") {
  const jw::kernel_cache kernels = cache_of(8);
  must(kernels.get("unused", maker()));
  gpu.is_capturing = true;
  must(jw::launch(must(must(kernels.get("a", maker())).kernel("k")), {1, 1, 0, reinterpret_cast<CUstream_st*>(&gpu)},
                  &made));
  kernels.clear();
  CHECK(gpu.loaded == 2);
  gpu.is_capturing = false;
  {
    const jw::unload_pause pause;
    kernels.clear();
    CHECK(gpu.loaded == 2);
  }
  CHECK(gpu.loaded == 1);
  std::thread(gpu.graph.at(0)).join();
  kernels.clear();
  CHECK(gpu.loaded == 0);
}

TEST_CASE_FIXTURE(fixture, "background work is bounded by jobs, can be cancelled, and ends with its cache") {
  jw::linker_config values = gpu.config();
  values.executor.jobs = 1;
  std::optional<jw::kernel_cache> kernels(linker(values));
  std::atomic<bool> may_end{false};
  const jw::pending<jw::shared_module> running = kernels->get_async("a", [&] {
    for (++made; !may_end;) std::this_thread::yield();
    return module_of("m", kernel_text("k"));
  });
  wait_until([&] { return made == 1; });
  const jw::pending<jw::shared_module> cancelled = kernels->get_async("b", maker());
  const jw::pending<jw::shared_module> queued = kernels->get_async("c", maker());
  CHECK(!queued.ready());
  cancelled.cancel();
  CHECK(cancelled.ready());
  std::thread ending([&] { kernels.reset(); });
  wait_until([&] { return queued.ready(); });
  may_end = true;
  ending.join();
  CHECK(made == 1);
  for (const auto& handle : {running, cancelled, queued}) {
    CHECK(handle.ready());
    expect_error(handle.wait(), jw::error_kind::cancelled);
  }
}

TEST_CASE_FIXTURE(fixture, "options are part of a key, and are added to those of the cache") {
  jw::kernel_cache_options shared;
  shared.link.source.defines = {"PREFIX=k"};
  const jw::kernel_cache kernels(with, shared);
  const auto make = [this] {
    return ++made, jw::cuda_source{R"(#include "n.h"
      #define JOIN(a, b, c) a##b##c
      #define NAME(...) JOIN(__VA_ARGS__)
      extern "C" __global__ void NAME(PREFIX, MIDDLE, N)() {})"};
  };
  const auto options = [](const char* middle, const char* header, bool is_bundled) {
    jw::link_options of_key;
    of_key.source.defines = {cat({"MIDDLE=", middle})};
    if (is_bundled) of_key.source.bundles = {jw::header_bundle({{"n.h", header}})};
    if (!is_bundled) of_key.source.headers = {{"n.h", header}};
    return of_key;
  };
  for (int round = 0; round < 2; ++round) {
    for (const bool is_bundled : {false, true}) {
      CHECK(kernel_names(must(kernels.get("key", options("a", "#define N 1", is_bundled), make)).image()) == "ka1");
      CHECK(kernel_names(must(kernels.get("key", options("a", "#define N 2", is_bundled), make)).image()) == "ka2");
      const auto later = kernels.get_async("key", options("b", "#define N 2", is_bundled), make);
      CHECK(kernel_names(must(later.wait()).image()) == "kb2");
    }
    CHECK(made == 6);
  }
  CHECK(must(kernels.get("plain", {}, maker())).handle() == must(kernels.get("plain", maker())).handle());
}

TEST_CASE_FIXTURE(fixture, "make may give an image that was stored, which is loaded as it is") {
  const jw::kernel_cache kernels = cache_of(8, true);
  const jw::linked_image image = must(with.link({module_of("m", kernel_text("k"))}));
  const jw::bytes stored = must(serialize(image));
  CHECK(must(kernels.get("a", [&] { return image; })).image().code().data() == image.code().data());
  must(must(kernels.get_async("b", [&] { return jw::deserialize_image(stored); }).wait()).kernel("k"));
  expect_error(kernels.get("c", [] { return jw::deserialize_image(std::string("damaged")); }),
               jw::error_kind::bad_input);
}

TEST_CASE_FIXTURE(fixture, "the calls of get_async for one key share a task, and a cached key needs none") {
  std::vector<std::function<void()>> pool;
  jw::linker_config values = gpu.config();
  values.executor.post = [&pool](std::function<void()> task) { pool.push_back(std::move(task)); };
  const jw::kernel_cache kernels(linker(values));
  const std::vector<jw::pending<jw::shared_module>> calls{kernels.get_async("a", maker()),
                                                          kernels.get_async("a", maker())};
  CHECK(pool.size() == 1);
  calls[0].cancel();
  expect_error(calls[0].wait(), jw::error_kind::cancelled);
  CHECK(!calls[1].ready());
  std::thread(pool.at(0)).join();
  must(calls[1].wait());
  CHECK(kernels.get_async("a", maker()).ready());

  kernels.get_async("b", maker()).cancel();
  must(kernels.get_async("b", maker()).wait());
  CHECK(made == 2);
}

TEST_CASE_FIXTURE(fixture, "link_async links for the caller's device, on the host's pool if it has one") {
  fake_gpu::stack() = {gpu.second};
  const jw::pending<jw::linked_image> link = with.link_async({module_of("m", kernel_text("k"))});
  wait_until([&] { return link.ready(); });
  CHECK(must(link.wait()).target() == jw::sm(80));

  std::vector<std::function<void()>> pool;
  jw::linker_config values = config();
  values.executor.post = [&pool](std::function<void()> task) { pool.push_back(std::move(task)); };
  const auto start = [&] { return linker(values).link_async({module_of("m", kernel_text("k"))}, jw::sm(90)); };
  const jw::pending<jw::linked_image> posted = start();
  CHECK(kernel_names(must(start().wait())) == "k");
  static_cast<void>(start());
  CHECK(!posted.ready());
  for (const std::function<void()>& task : std::exchange(pool, {})) task();
  CHECK(posted.ready());
}

TEST_CASE_FIXTURE(fixture, "a quick module is swapped for its optimised one, unless it has variables or hooks") {
  const jw::kernel_cache kernels = cache_of(8, true);
  const jw::cuda_source op{"op.cu", R"(extern "C" __device__ int twice(int x) { return x + x; })"};
  const auto get = [&](const char* key, const jw::cuda_source& with_op) {
    return must(kernels.get(key, [&] { return jw::code_library{input("caller.ltoir"), with_op}; }));
  };
  const jw::shared_module quick = get("plain", op);
  CHECK(quick.image().is_quick());
  wait_until([&] { return kernels.counters().swaps == 1; });
  CHECK(get("plain", op).image().plan().lto);
  must(quick.kernel("fill"));

  CHECK(get("variable", {"op.cu", cat({"__device__ int count; ", op.content().view()})}).image().plan().lto);
  CHECK(get("hooks", op.with_hooks(nullptr, [](const jw::loaded_module&) {})).image().plan().lto);
  CHECK(kernels.counters().swaps == 1);
}

}  // namespace test::run_kernel_cache_test
