// The kernel cache and launches on a real GPU.
#include <thread>

#include "examples/gpu.hpp"
#include "jitweld/run.hpp"
#include "jitweld/utility/pack_fatbin.hpp"
#include "tests/support/fixtures.hpp"

namespace test::gpu_launch_test {

struct fixture {
  fixture() {
    must(jw::devices());
    REQUIRE(gpu::make_primary_context_current());
  }

  // Adds `value` to its argument, after a while.
  static auto adding(int value, long cycles = 0) {
    return [=] {
      return jw::cuda_source{cat({"__global__ void add(int* p) { for (auto t = clock64(); clock64() - t < ", cycles,
                                  ";) {} *p += ", value, "; }"})};
    };
  }

  static CUstream_st* new_stream(unsigned flags) {
    CUstream_st* stream = nullptr;
    REQUIRE(gpu::call("cuStreamCreate", &stream, flags) == 0);
    return stream;
  }

  static int first_of(const gpu::array<int>& memory) {
    REQUIRE(gpu::call("cuCtxSynchronize") == 0);
    return memory.values().at(0);
  }
};

TEST_CASE_FIXTURE(fixture, "launches take large shared memory, clusters and cooperative mode" * needs_gpu()) {
  const jw::loaded_module module = must(jw::load(must(linker().link({jw::cuda_source{R"(
    #include <cooperative_groups.h>
    namespace eng {
    __device__ int bias[2];
    __global__ void shared(int* p, int at) { extern __shared__ volatile int s[]; s[at] = bias[1]; *p = s[at]; }
    __global__ void cluster(int* p) { *p = __clusterSizeInBlocks(); }
    __global__ void together(int* p) { atomicAdd(p + 1, 1); cooperative_groups::this_grid().sync(); *p = p[1]; }
    })"}}))));
  const gpu::array<int> out(std::vector<int>(2));
  must(module.write("eng::bias", std::array{5, 6}));
  CHECK(must(module.read<std::array<int, 2>>("eng::bias"))[0] == 5);
  const jw::loaded_kernel shared = must(module.kernel("eng::shared"));
  must(jw::launch(shared, {1, 1, 100 << 10, new_stream(1)}, out.address(), 25000));
  CHECK(first_of(out) == 6);
  expect_error(jw::launch(shared, {1, 1, 1 << 20}, out.address(), 0), jw::error_kind::launch_failed,
               {"less shared memory"});
  expect_error(jw::launch(shared, {1, 2048}, out.address(), 0), jw::error_kind::launch_failed,
               {"2048 x 1 x 1 threads"});
  for (const int blocks : {4, 16}) {
    must(jw::launch(must(module.kernel("eng::cluster")), {16, 32, 0, nullptr, blocks}, out.address()));
    CHECK(first_of(out) == blocks);
  }
  must(jw::launch(must(module.kernel("eng::together")), {8, 32, 0, nullptr, std::nullopt, true}, out.address()));
  CHECK(first_of(out) == 256);
}

TEST_CASE_FIXTURE(fixture, "a module that is evicted under queued work still runs it" * needs_gpu()) {
  const jw::kernel_cache kernels(linker(), {1});
  const gpu::array<int> sum({0});
  CUstream_st* const stream = new_stream(1);
  for (int value = 1; value <= 4; ++value) {
    const jw::loaded_kernel add = must(must(kernels.get(cat({value}), adding(value, 50000000))).kernel("add"));
    for (int i = 0; i < 5; ++i) must(jw::launch(add, {1, 1, 0, stream}, sum.address()));
  }
  kernels.clear();
  CHECK(first_of(sum) == 50);
}

TEST_CASE_FIXTURE(fixture, "a capture survives misses and evictions, and its graph outlives the cache" * needs_gpu()) {
  for (const unsigned is_non_blocking : {0U, 1U}) {
    const gpu::array<int> sum({0});
    CUstream_st* const stream = new_stream(is_non_blocking);
    void* graph = nullptr;
    {
      const jw::kernel_cache kernels(linker(), {1});
      must(kernels.get("evicted", adding(100)));
      std::optional<jw::unload_pause> pause;
      if (is_non_blocking != 0) pause.emplace();
      REQUIRE(gpu::call("cuStreamBeginCapture_v2", stream, 0) == 0);
      for (const int value : {1, 2})
        must(jw::launch(must(must(kernels.get(cat({value}), adding(value))).kernel("add")), {1, 1, 0, stream},
                        sum.address()));
      REQUIRE(gpu::call("cuStreamEndCapture", stream, &graph) == 0);
    }
    void* runnable = nullptr;
    REQUIRE(gpu::call("cuGraphInstantiateWithFlags", &runnable, graph, 0ULL) == 0);
    REQUIRE(gpu::call("cuGraphDestroy", graph) == 0);
    jw::kernel_cache(linker()).clear();
    for (int i = 0; i < 2; ++i) REQUIRE(gpu::call("cuGraphLaunch", runnable, stream) == 0);
    CHECK(first_of(sum) == 6);
    CHECK(gpu::call("cuGraphExecDestroy", runnable) == 0);
  }
}

TEST_CASE_FIXTURE(fixture, "a module works whichever context is current, and each context has its own" * needs_gpu()) {
  const jw::kernel_cache kernels(linker());
  const auto make = [] { return jw::cuda_source{"__device__ int count; __global__ void bump() { ++count; }"}; };
  const jw::shared_module first = must(kernels.get("k", make));
  void* second = nullptr;
  REQUIRE(gpu::call("cuCtxCreate_v2", &second, 0U, 0) == 0);
  must(jw::launch(must(first.kernel("bump")), {1, 1}));
  CHECK(must(first.read<int>("count")) == 1);
  CHECK(must(must(kernels.get_async("k", make).wait()).read<int>("count")) == 0);
  std::thread([&first] { CHECK(first.global("count")); }).join();
  kernels.clear();
  CHECK(gpu::call("cuCtxDestroy_v2", second) == 0);
}

TEST_CASE_FIXTURE(fixture, "both tiers give the same values" * needs_gpu()) {
  const jw::kernel_cache kernels(linker(), {8, {}, true});
  const auto make = [] { return jw::code_library{input("caller.ltoir"), input("callee.cu")}; };
  for (const bool is_quick : {true, false}) {
    const jw::shared_module module = must(kernels.get("k", make));
    CHECK(module.image().is_quick() == is_quick);
    const gpu::array<int> out(std::vector<int>(3));
    must(jw::launch(must(module.kernel("fill")), {1, 3}, out.address()));
    CHECK(out.values() == std::vector{40, 42, 44});
    for (int tries = 0; tries < 2000 && kernels.counters().swaps == 0; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

TEST_CASE_FIXTURE(fixture, "the driver picks its image from a packed fatbin" * needs_gpu()) {
  const jw::arch own = must(jw::devices()).at(0).target;
  const jw::bytes fatbin =
      must(jw::pack_fatbin(must(linker().link_each({adding(7)()}, {jw::sm(75), own, jw::sm(120)}))));
  void* module = nullptr;
  void* add = nullptr;
  REQUIRE(gpu::call("cuModuleLoadData", &module, fatbin.data()) == 0);
  REQUIRE(gpu::call("cuModuleGetFunction", &add, module, "_Z3addPi") == 0);
  const gpu::array<int> sum({0});
  REQUIRE(gpu::run(add, {}, sum.address()) == 0);
  CHECK(first_of(sum) == 7);
}

}  // namespace test::gpu_launch_test
