// Launch attributes, run-time arguments, and what jitweld does to contexts and captures, on a fake driver.
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <thread>

#include "tests/run/fake_gpu.hpp"

namespace test::run_launch_test {

struct fixture {
  jw::loaded_module load(const jw::cuda_source& code) const {
    return must(jw::load(must(linker().link({code}, jw::sm(90))), gpu.config().toolchain));
  }
  jw::cuda_source counting_teardowns() {
    return source.with_hooks(nullptr, [this](const jw::loaded_module&) { ++teardowns; });
  }
  CUgraph_st* graph() { return reinterpret_cast<CUgraph_st*>(&gpu); }

  fake_gpu gpu;
  const jw::cuda_source source{"namespace eng { __device__ int bias; } __global__ void k(int, int) {}"};
  int teardowns = 0;
};

TEST_CASE_FIXTURE(fixture, "run-time arguments are counted, and pairs of halves are arguments") {
  const jw::loaded_module module = load(source);
  const jw::loaded_kernel kernel = must(module.kernel("k"));
  int values[] = {4, 5};
  void* pointers[] = {&values[0], &values[1], nullptr};
  must(jw::launch(kernel, {1, 1}, jw::argument_array{pointers, 2}));
  expect_error(jw::launch(kernel, {1, 1}, jw::argument_array{pointers, 1}), jw::error_kind::prototype_mismatch,
               {"takes 2", "gives 1"});
  expect_error(jw::launch(kernel, {1, 1}, jw::argument_array{pointers + 1, 2}), jw::error_kind::prototype_mismatch,
               {"argument 2", "null"});
  expect_error(jw::launch(kernel, {1, 1}, jw::argument_array{nullptr, 2}), jw::error_kind::prototype_mismatch);
  must(jw::launch(kernel, {1, 1}, __half2{}, __nv_bfloat162{}));
  must(module.write("eng::bias", __half2{}));
}

TEST_CASE_FIXTURE(fixture, "the caller's attributes reach the driver beside those of the other fields") {
  const jw::loaded_module module = load(source);
  const jw::loaded_kernel kernel = must(module.kernel("k"));
  CUlaunchAttribute own[2] = {};
  own[0].id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
  own[0].value.priority = 3;
  own[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  own[1].value.clusterDim = {16, 1, 1};
  jw::launch_config config{16, 1};
  config.programmatic = true;
  config.attributes = {own, 2};
  must(jw::launch(kernel, config, 1, 2));
  CHECK(gpu.launch_attributes == std::map<int, unsigned>{{CU_LAUNCH_ATTRIBUTE_PRIORITY, 3},
                                                         {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 16},
                                                         {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1}});
  CHECK(gpu.allows_large_clusters);
  config.cluster = 2;
  expect_error(jw::launch(kernel, config, 1, 2), jw::error_kind::launch_failed, {"cluster", "once"});
}

TEST_CASE_FIXTURE(fixture, "a limit on shared memory that the host has raised stays") {
  const jw::loaded_module module = load(source);
  gpu.shared_limit = 200 << 10;
  must(jw::launch(must(module.kernel("k")), {1, 1, 64 << 10}, 1, 2));
  CHECK(gpu.shared_limit == 200 << 10);
}

TEST_CASE_FIXTURE(fixture, "a launch stays in a green context that shares its module") {
  const jw::loaded_module module = load(source);
  const jw::loaded_kernel kernel = must(module.kernel("k"));
  for (const auto& [current, expected] : {std::pair(gpu.green, gpu.green), {gpu.second, gpu.first}}) {
    fake_gpu::stack() = {current};
    must(jw::launch(kernel, {1, 1}, 1, 2));
    CHECK(gpu.launched_in == expected);
  }
}

TEST_CASE_FIXTURE(fixture, "a library runs its hooks once for a primary context and its green ones") {
  int setups = 0;
  const jw::cuda_source hooked = source.with_hooks([&setups](const jw::loaded_module&) -> jw::result<void> {
    ++setups;
    return {};
  });
  const jw::loaded_library library =
      must(jw::load_library(must(linker().link({hooked}, jw::sm(90))), gpu.config().toolchain));
  for (const auto& [current, expected] : {std::pair(gpu.green, 1), {gpu.first, 1}, {gpu.second, 2}}) {
    fake_gpu::stack() = {current};
    must(library.in_context());
    CHECK(setups == expected);
  }
}

TEST_CASE_FIXTURE(fixture, "after a reset a module is refused, and is neither torn down nor unloaded") {
  {
    const jw::loaded_module module = load(counting_teardowns());
    const jw::loaded_kernel kernel = must(module.kernel("k"));
    ++gpu.resets;
    expect_error(jw::launch(kernel, {1, 1}, 1, 2), jw::error_kind::no_context, {"was reset"});
    expect_error(module.write("eng::bias", 1), jw::error_kind::no_context, {"was reset"});
  }
  CHECK(teardowns == 0);
  CHECK(gpu.loaded == 1);
}

TEST_CASE_FIXTURE(fixture, "during a capture only a hook copies, and nothing touches the default stream") {
  gpu.is_capturing = true;
  {
    const jw::loaded_module module =
        load(source.with_hooks([](const jw::loaded_module& loaded) { return loaded.write("eng::bias", 1); },
                               [this](const jw::loaded_module&) { ++teardowns; }));
    expect_error(module.write("eng::bias", 2), jw::error_kind::launch_failed, {"being captured"});
  }
  CHECK(teardowns == 1);
  CHECK(gpu.loaded == 0);
  CHECK(!gpu.has_broken_capture);
}

TEST_CASE_FIXTURE(fixture, "a module that only a graph has kept goes when its context is current, and not before") {
  {
    const jw::shared_module module(load(counting_teardowns()));
    must(module.keep_for(graph()));
    expect_error(module.keep_for(nullptr), jw::error_kind::launch_failed, {"CUgraph"});
  }
  CHECK(gpu.loaded == 1);
  const int pushes = gpu.pushes;
  std::thread(gpu.graph.at(0)).join();
  for (const auto& [current, loaded] : {std::pair(gpu.second, 1), {gpu.first, 0}}) {
    fake_gpu::stack() = {current};
    {
      const jw::unload_pause any_later_use;
    }
    CHECK(gpu.loaded == loaded);
    CHECK(teardowns == 1 - loaded);
  }
  CHECK(gpu.pushes == pushes);
}

}  // namespace test::run_launch_test
