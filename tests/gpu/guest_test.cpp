// What jitweld does to the host's contexts, captures and limits, on a real GPU.
#include <cuda.h>

#include <thread>

#include "examples/gpu.hpp"
#include "jitweld/run.hpp"
#include "tests/support/fixtures.hpp"

namespace test::gpu_guest_test {

struct fixture {
  fixture() {
    must(jw::devices());
    REQUIRE(gpu::make_primary_context_current());
  }
  fixture(const fixture&) = delete;
  fixture& operator=(const fixture&) = delete;
  ~fixture() { gpu::make_primary_context_current(); }

  static jw::cuda_source adding(int value) {
    return jw::cuda_source{cat({"__device__ int g; __global__ void add(int* p) { *p += g + ", value, "; }"})};
  }
  static jw::cuda_source writing_in_hook() {
    return adding(1).with_hooks([](const jw::loaded_module& module) { return module.write("g", 5); });
  }
  static jw::linked_image image_of(const jw::cuda_source& code, const jw::link_options& options = {}) {
    return must(linker().link({code}, options));
  }
  static int first_of(const gpu::array<int>& memory) {
    REQUIRE(gpu::call("cuCtxSynchronize") == 0);
    return memory.values().at(0);
  }

  // Returns the number of its multiprocessors.
  static unsigned enter_green_context() {
    CUdevResource all{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUcontext context = nullptr;
    REQUIRE(gpu::call("cuDeviceGetDevResource", 0, &all, CU_DEV_RESOURCE_TYPE_SM) == 0);
    REQUIRE(gpu::call("cuDevSmResourceSplitByCount", &part, &parts, &all, nullptr, 0U, 16U) == 0);
    REQUIRE(gpu::call("cuDevResourceGenerateDesc", &description, &part, 1U) == 0);
    REQUIRE(gpu::call("cuGreenCtxCreate", &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) == 0);
    REQUIRE(gpu::call("cuCtxFromGreenCtx", &context, green) == 0);
    REQUIRE(gpu::call("cuCtxSetCurrent", context) == 0);
    return part.sm.smCount;
  }

  // In the global mode, which an unsafe call on any thread invalidates.
  static CUgraph capture(CUstream_flags kind, const std::function<void(CUstream)>& work) {
    CUstream stream = nullptr;
    CUgraph graph = nullptr;
    REQUIRE(gpu::call("cuStreamCreate", &stream, kind) == 0);
    REQUIRE(gpu::call("cuStreamBeginCapture_v2", stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == 0);
    work(stream);
    CHECK(gpu::call("cuStreamEndCapture", stream, &graph) == 0);
    gpu::call("cuStreamDestroy_v2", stream);
    return graph;
  }
};

TEST_CASE_FIXTURE(fixture, "a chain of programmatic launches, with run-time arguments and an attribute" * needs_gpu()) {
  const jw::loaded_module module = must(jw::load(image_of(jw::cuda_source{R"(
    #include <cuda_fp16.h>
    #include <cuda_runtime.h>
    __global__ void step(int* p, __half2 pair) {
      cudaTriggerProgrammaticLaunchCompletion();
      cudaGridDependencySynchronize();
      *p = *p * int(__low2float(pair)) + int(__high2float(pair));
    })"})));
  const gpu::array<int> out({0});
  gpu::pointer address = out.address();
  std::uint16_t two_and_one[] = {0x4000, 0x3C00};
  void* pointers[] = {&address, two_and_one};
  CUlaunchAttribute priority{};
  priority.id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
  priority.value.priority = -1;
  jw::launch_config config{1, 1};
  config.programmatic = true;
  config.attributes = {&priority, 1};
  const jw::loaded_kernel step = must(module.kernel("step"));
  REQUIRE(gpu::call("cuStreamCreate", &config.stream, 0U) == 0);
  for (int i = 0; i < 20; ++i) must(jw::launch(step, config, jw::argument_array{pointers, 2}));
  CHECK(first_of(out) == (1 << 20) - 1);

  CUgraph graph = capture(CU_STREAM_DEFAULT, [&](CUstream stream) {
    config.stream = stream;
    for (int i = 0; i < 2; ++i) must(jw::launch(step, config, jw::argument_array{pointers, 2}));
  });
  CUgraphNode from = nullptr;
  CUgraphNode to = nullptr;
  CUgraphEdgeData edge{};
  std::size_t edges = 1;
  REQUIRE(gpu::call("cuGraphGetEdges_v2", graph, &from, &to, &edge, &edges) == 0);
  CHECK(edge.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
  CUlaunchAttributeValue value{};
  REQUIRE(gpu::call("cuGraphKernelNodeGetAttribute", to, CU_LAUNCH_ATTRIBUTE_PRIORITY, &value) == 0);
  CHECK(value.priority == -1);
}

TEST_CASE_FIXTURE(fixture, "an explicit node runs its own kernel after evictions, given keep_for" * needs_gpu()) {
  const jw::kernel_cache kernels(linker(), {1});
  const gpu::array<int> sum({0});
  gpu::pointer address = sum.address();
  void* pointers[] = {&address};
  CUgraph graph = nullptr;
  REQUIRE(gpu::call("cuGraphCreate", &graph, 0U) == 0);
  {
    const jw::shared_module module = must(kernels.get("kept", [] { return adding(1); }));
    CUDA_KERNEL_NODE_PARAMS launch{must(module.function("add")), 1, 1, 1, 1, 1, 1, 0, pointers, {}, {}, {}};
    CUgraphNode node = nullptr;
    REQUIRE(gpu::call("cuGraphAddKernelNode_v2", &node, graph, nullptr, std::size_t{0}, &launch) == 0);
    must(module.keep_for(graph));
  }
  CUgraphExec runnable = nullptr;
  REQUIRE(gpu::call("cuGraphInstantiateWithFlags", &runnable, graph, 0ULL) == 0);
  REQUIRE(gpu::call("cuGraphDestroy", graph) == 0);
  for (const int value : {100, 200, 300}) {
    must(must(kernels.get(cat({value}), [value] { return adding(value); })).kernel("add"));
    REQUIRE(gpu::call("cuGraphLaunch", runnable, nullptr) == 0);
  }
  CHECK(first_of(sum) == 3);
  CHECK(gpu::call("cuGraphExecDestroy", runnable) == 0);
}

TEST_CASE_FIXTURE(fixture, "a kernel is opted in to what its own code needs, and no limit is lowered" * needs_gpu()) {
  const jw::cuda_source code{R"(
    __global__ void __cluster_dims__(16) wide(int* p) { *p = __clusterSizeInBlocks(); }
    __global__ void both(int* p) {
      __shared__ volatile int fixed[10240];
      extern __shared__ volatile int dynamic[];
      fixed[p[1]] = 1, dynamic[p[1]] = 2, *p = fixed[0] + dynamic[0];
    })"};
  jw::link_options options;
  if (!driver_is_older()) options.output = jw::output_kind::ptx;  // which does not tell its static shared memory
  const jw::loaded_module module = must(jw::load(image_of(code, options)));
  const gpu::array<int> out({0, 0});
  must(jw::launch(must(module.kernel("wide")), {16, 32}, out.address()));
  CHECK(first_of(out) == 16);
  const jw::loaded_kernel both = must(module.kernel("both"));
  must(jw::launch(both, {1, 1, 20 << 10}, out.address()));
  CHECK(first_of(out) == 3);
  REQUIRE(gpu::call("cuFuncSetAttribute", both.handle(), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100 << 10) ==
          0);
  must(jw::launch(both, {1, 1, 64 << 10}, out.address()));
  CHECK(gpu::run(both.handle(), {1, 1, 100 << 10}, out.address()) == 0);
}

TEST_CASE_FIXTURE(fixture,
                  "a green context keeps a launch in its partition, and shares a library's hooks" * needs_gpu()) {
  const jw::loaded_module module = must(jw::load(image_of(jw::cuda_source{R"(__global__ void mark(int* p) {
    unsigned id; asm volatile("mov.u32 %0, %%smid;" : "=r"(id)); p[id] = 1;
    for (auto start = clock64(); clock64() - start < 20000;) {} })"})));
  const jw::loaded_library library = must(jw::load_library(image_of(writing_in_hook())));
  must(must(library.in_context())->write("g", 42));
  const gpu::array<int> marks(std::vector<int>(1024));
  const unsigned allowed = enter_green_context();
  must(jw::launch(must(module.kernel("mark")), {4096, 256}, marks.address()));
  const std::vector<int> values = marks.values();
  const auto used = std::count(values.begin(), values.end(), 1);
  CHECK(used > 0);
  CHECK(used <= allowed);
  CHECK(must(must(library.in_context())->read<int>("g")) == 42);
}

TEST_CASE_FIXTURE(fixture, "a capture survives hooks, copies, and the end of modules and libraries" * needs_gpu()) {
  const jw::linked_image image = image_of(writing_in_hook());
  for (const CUstream_flags kind : {CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING}) {
    CAPTURE(kind);
    std::optional<jw::loaded_module> module;
    std::optional<jw::loaded_library> library;
    capture(kind, [&](CUstream) { module = must(jw::load(image)); });
    CHECK(must(module->read<int>("g")) == 5);
    capture(kind, [&](CUstream) { library = must(jw::load_library(image)), must(library->kernel("add")); });
    capture(kind, [&](CUstream) {
      std::thread([&] { CHECK(module->write("g", 6).has_value() == (kind == CU_STREAM_NON_BLOCKING)); }).join();
    });
    capture(kind, [&](CUstream) { module.reset(); });
    capture(kind, [&](CUstream) { library.reset(); });
  }
}

TEST_CASE_FIXTURE(fixture, "a capture survives an unload in another context, or under a green one" * needs_gpu()) {
  const jw::linked_image image = image_of(adding(1));
  std::optional<jw::shared_module> of_primary(must(jw::load(image)));
  CUcontext other = nullptr;
  REQUIRE(gpu::call("cuCtxCreate_v2", &other, 0U, 0) == 0);
  std::vector<jw::shared_module> of_other;
  for (int i = 0; i < 2; ++i) of_other.emplace_back(must(jw::load(image)));
  REQUIRE(gpu::make_primary_context_current());
  capture(CU_STREAM_DEFAULT, [&](CUstream) { of_other.pop_back(); });
  capture(CU_STREAM_NON_BLOCKING, [&](CUstream) { std::thread([&] { of_other.pop_back(); }).join(); });
  CHECK(gpu::call("cuCtxDestroy_v2", other) == 0);
  enter_green_context();
  capture(CU_STREAM_DEFAULT, [&](CUstream) { of_primary.reset(); });
}

}  // namespace test::gpu_guest_test
