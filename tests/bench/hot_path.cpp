// Times the kernel cache and launches on a GPU, and prints a Markdown table. run.py starts it.
#include <chrono>
#include <cstdio>
#include <fstream>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>
#include <thread>

#include "examples/gpu.hpp"

namespace {

namespace jw = jitweld;
using jw::or_throw;
using jw::detail::cat;

jw::ptx kernel_writing(int value) {
  return {"k.ptx", cat({".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry filter(.param .u64 out) {\n"
                        ".reg .b64 %p; ld.param.u64 %p, [out]; st.u32 [%p], ",
                        value, "; ret; }"})};
}

template <class Work>
void in_threads(int count, const Work& work) {
  std::vector<std::thread> threads;
  for (int i = 0; i < count; ++i) threads.emplace_back([&work, i] { gpu::make_primary_context_current(), work(i); });
  for (std::thread& thread : threads) thread.join();
}

// For each call of `step`, over all threads.
template <class Step>
double nanoseconds_of(int threads, int calls, const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  in_threads(threads, [&](int) {
    for (int i = 0; i < calls; ++i) step(static_cast<std::size_t>(i));
  });
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls / threads;
}

// The two take turns, and each keeps its best time.
template <class First, class Second>
void compare(const char* title, const First& reference, const Second& ours) {
  double times[] = {reference(), ours()};
  for (int turn = 0; turn < 6; ++turn) {
    times[0] = std::min(times[0], reference());
    times[1] = std::min(times[1], ours());
  }
  std::printf("| %s | %.1f | %.1f | %.2f |\n", title, times[0], times[1], times[1] / times[0]);
}

void time_hits(const jw::any_linker& linker) {
  const jw::kernel_cache kernels(linker);
  std::vector<std::string> keys;
  std::unordered_map<std::string, void*> bare;
  for (int i = 0; i < 16; ++i) bare[keys.emplace_back(cat({"select a * b + sqrt(c) where d < ", i}))] = &bare;
  const auto hit = [&](std::size_t i) {
    const jw::result<jw::shared_module> module = kernels.get(keys[i % 16], [] { return kernel_writing(1); });
    if (!module->kernel("filter")) std::abort();
  };
  const auto look_up = [&](std::size_t i) {
    if (bare.find(keys[i % 16])->second == nullptr) std::abort();
  };
  constexpr int calls = 1000000;
  const auto one_thread = [&] { return nanoseconds_of(1, calls, hit); };
  compare("A hit with its kernel, against a bare map", [&] { return nanoseconds_of(1, calls, look_up); }, one_thread);
  compare("A hit from 8 threads, against one", one_thread, [&] { return nanoseconds_of(8, calls, hit); });
}

void time_launches(const jw::any_linker& linker) {
  const jw::shared_module module(or_throw(jw::load(or_throw(linker.link({kernel_writing(1)})))));
  const jw::loaded_kernel kernel = or_throw(module.kernel("filter"));
  const gpu::array<int> out({0});
  gpu::pointer address = out.address();
  void* arguments[] = {&address};
  CUstream_st* stream = nullptr;
  gpu::call("cuStreamCreate", &stream, 1U);
  const auto plain = or_throw(jw::detail::open_driver<jw::detail::driver_launch_api>({})).launch;
  // Too few to fill the queue, so the GPU does not set the pace.
  const auto time_of = [](const auto& launch) {
    double best = 1e9;
    for (int batch = 0; batch < 20; ++batch) {
      gpu::call("cuCtxSynchronize");
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < 500; ++i) launch();
      best = std::min(best,
                      std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / 500);
    }
    return best;
  };
  compare(
      "launch, against cuLaunchKernel",
      [&] { return time_of([&] { plain(kernel.handle(), 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr); }); },
      [&] { return time_of([&] { or_throw(jw::launch(kernel, {1, 1, 0, stream}, address)); }); });
  compare(
      "The same, with an argument_array and shared memory",
      [&] { return time_of([&] { plain(kernel.handle(), 1, 1, 1, 1, 1, 1, 64, stream, arguments, nullptr); }); },
      [&] {
        return time_of([&] { or_throw(jw::launch(kernel, {1, 1, 64, stream}, jw::argument_array{arguments, 1})); });
      });
}

void watch_memory(const jw::any_linker& linker) {
  const jw::kernel_cache kernels(linker, {100});
  const gpu::array<int> out({0});
  std::puts("\n| Queries through a cache of 100 | Host MiB | Device MiB in use |\n|---|---|---|");
  for (int done = 0; done < 10000; done += 2000) {
    in_threads(8, [&](int thread) {
      for (int i = done + thread; i < done + 2000; i += 8) {
        const jw::shared_module module = or_throw(kernels.get(cat({i}), [i] { return kernel_writing(i); }));
        or_throw(jw::launch(or_throw(module.kernel("filter")), {1, 1}, out.address()));
      }
    });
    std::size_t pages = 0;
    std::size_t free = 0;
    std::size_t total = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    gpu::call("cuMemGetInfo_v2", &free, &total);
    std::printf("| %d | %zu | %zu |\n", done + 2000, pages >> 8, (total - free) >> 20);
    std::fflush(stdout);
  }
}

}  // namespace

int main() try {
  or_throw(jw::devices());
  gpu::make_primary_context_current();
  const jw::any_linker linker = jw::linker({{}, jw::cache::none(), {}, nullptr});
  std::puts("\n### The hot path\n\n| ns for each call | Reference | jitweld | Ratio |\n|---|---|---|---|");
  time_hits(linker);
  time_launches(linker);
  watch_memory(linker);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "hot_path: %s\n", failure.what());
  return 1;
}
