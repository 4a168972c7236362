// Linked kernels on a real GPU. With a toolkit newer than the driver, all of it runs under minor version compatibility.
#include <complex>

#include <thread>

#include "examples/gpu.hpp"
#include "jitweld/jitweld.hpp"
#include "jitweld/run/loaded_library.hpp"
#include "jitweld/utility/inspect.hpp"
#include "jitweld/utility/serialize.hpp"
#include "jitweld/utility/survey.hpp"
#include "tests/support/reference.hpp"

namespace test::gpu_run_test {

struct fixture {
  fixture() {
    REQUIRE(must(jw::devices()).at(0).target == jw::sm(90));  // the binary inputs are built for it
    REQUIRE(gpu::make_primary_context_current());
  }

  static std::vector<int> run(void* kernel, gpu::shape size = {}) {
    const gpu::array<int> memory(std::vector<int>(64));
    REQUIRE(gpu::run(kernel, size, memory.address()) == 0);
    return memory.values();
  }
  static std::vector<int> run(const jw::loaded_module& loaded, const char* name, gpu::shape size = {}) {
    return run(must(loaded.function(name)), size);
  }

  static void expect_fill(const jw::result<jw::linked_image>& image) {
    const std::vector<int> values = run(must(jw::load(must(image))), "fill", {1, 3});
    CHECK(std::vector<int>(values.begin(), values.begin() + 4) == std::vector<int>{40, 42, 44, 0});
  }

  static std::vector<std::string> linking_routes() {
    std::vector<std::string> routes{"default",
                                    "nvjitlink",
                                    "staged<ptxas, nvjitlink>",
                                    "staged<ptxcompiler, nvjitlink>",
                                    "staged<ptxas, nvlink>",
                                    "driver first"};
    if (!driver_is_older()) jw::detail::append(routes, {"driver", "staged<ptxcompiler, driver>"});
    return routes;
  }
};

TEST_CASE_FIXTURE(fixture, "each kind runs through every backend that takes it" * needs_gpu()) {
  for (const std::string kind : {"ptx", "cu", "cubin", "fatbin", "o", "a", "ltoir"}) {
    std::vector<std::string> routes = linking_routes();
    if (kind != "ptx" && kind != "cu") routes.emplace_back("nvlink");
    for (const std::string& route : routes) {
      INFO(kind, " through ", route);
      const bool takes_ltoir = route == "default" || route == "driver first" || contains(route, "nvjitlink");
      if (kind != "ltoir" || takes_ltoir)
        expect_fill(linker_for(route).link({input("caller." + kind), input("callee." + kind)}));
    }
    for (const char* route : {"whole_program<ptxas>", "whole_program<ptxcompiler>"}) {
      INFO(kind, " through ", std::string(route));
      if (kind != "cubin" && kind != "ltoir") expect_fill(linker_for(route).link({input("alone." + kind)}));
    }
  }
}

TEST_CASE_FIXTURE(fixture,
                  "kernels on each standard header give right values, from a worker and a precompiled header too" *
                      needs_gpu()) {
  const jw::any_linker with = linker(config_of(tools_with_worker()));
  jw::link_options options;
  options.source.flags = {"-pch"};
  for (int variant = 0; variant < 4; ++variant) {
    options.isolate = variant != 0;
    options.lto = variant == 3;
    const std::string text = cat({"#include <complex>\n#include <tuple>\nstruct variant", variant, ";\n",
                                  input_bytes("standard_headers.cu").view()});
    const jw::linked_image image = must(with.link({jw::cuda_source{"all.cu", text}}, options));
    CHECK(contains(image.plan().explain(), "were precompiled") == (variant == 2));
    CHECK(image.kernels().size() == 21);
    const jw::loaded_module loaded = must(jw::load(image));
    for (const jw::kernel_info& kernel : image.kernels())
      CHECK_MESSAGE(run(loaded, kernel.name.c_str())[0] == 1, kernel.name);
  }
}

TEST_CASE_FIXTURE(fixture, "a kernel reads standard types as the host has laid them out" * needs_gpu()) {
  struct tap {
    int delay;
    std::complex<float> weight;
    std::uint_fast16_t count;
    std::pair<char, std::complex<double>> tagged;
  };
  const jw::cuda_source source{"tap.cu", R"(
    #include <cmath>
    #include <complex>
    #include <cstdint>
    #include <thrust/execution_policy.h>
    #include <thrust/reduce.h>
    #include <thrust/sort.h>
    #include <utility>
    struct tap { int delay; std::complex<float> weight; std::uint_fast16_t count; std::pair<char, std::complex<double>> tagged; };
    extern "C" __global__ void k(int* p, tap by_value, const tap* in_memory) {
      p[0] = by_value.delay + (by_value.weight * by_value.weight).imag();
      p[1] = in_memory[1].count >> 32;
      p[2] = std::abs(in_memory[1].weight) + in_memory[1].tagged.first + std::norm(in_memory[1].tagged.second);
      p[3] = std::log10(std::pow(10.0f, p[4] + 40)) + sqrt(p[4] + 4) + 0.5;
      thrust::sort(thrust::seq, p, p + 4);
      p[4] = thrust::reduce(thrust::device, p, p + 4);
    })"};
  const tap value{1, {3, 4}, std::uint_fast16_t{7} << 32, {2, {1, 2}}};
  const gpu::array<tap> taps(std::vector<tap>(2, value));
  const gpu::array<int> out(std::vector<int>(5));
  const jw::loaded_module loaded = must(jw::load(must(linker().link({source}))));
  REQUIRE(gpu::run(must(loaded.function("k")), {}, out.address(), value, taps.address()) == 0);
  CHECK(out.values() == std::vector<int>{7, 12, 25, 42, 86});
}

TEST_CASE_FIXTURE(fixture, "kernels of different batches share their variables" * needs_gpu()) {
  jw::link_options options;
  for (int i = 0; i < 8; ++i) options.source.name_expressions.push_back(cat({"add<", 32 * (i + 1), ">"}));
  const jw::cuda_source source{"add.cu", R"(
    #include <cub/block/block_reduce.cuh>
    __device__ int total = 100;
    static __device__ int calls;
    __constant__ int factor = 2;
    __device__ int& last() { static int threads = 5; return threads; }
    template <int Threads> __global__ void add(int* p) {
      using block = cub::BlockReduce<int, Threads>;
      __shared__ typename block::TempStorage storage;
      const int sum = block(storage).Sum(factor);
      if (threadIdx.x == 0) p[0] = total += sum, p[1] = ++calls, p[2] = last(), last() = Threads;
    })"};
  const jw::linked_image image = must(linker(config_of(tools_with_worker())).link({source}, options));
  expect_words(image.plan().explain(), {"8 of its 8 name expressions were compiled"});
  const jw::loaded_module loaded = must(jw::load(image));
  int total = 100;
  for (int i = 0; i < 8; ++i) {
    const unsigned threads = 32U * static_cast<unsigned>(i + 1);
    const std::vector<int> values = run(loaded, cat({"add<", threads, ">"}).c_str(), {1, threads});
    total += 2 * static_cast<int>(threads);
    CHECK(std::vector<int>(values.begin(), values.begin() + 3) == std::vector<int>{total, i + 1, i == 0 ? 5 : 32 * i});
  }
}

TEST_CASE_FIXTURE(fixture, "groups call an operator that is handed on by name" * needs_gpu()) {
  std::string source =
      "__device__ int op(int);\ntemplate <class F> __device__ int apply(F f, int x) { return f(x); }\n";
  for (int kernel = 0; kernel < 4; ++kernel) {
    source += cat({"extern \"C\" __global__ void k", kernel, "(int* p) {\n"});
    for (int i = 0; i < 100; ++i) source += cat({"p[0] = apply(op, p[0] + p[", 1 + i % 60, "]) + ", kernel, ";\n"});
    source += "}\n";
  }
  jw::link_options options;
  options.lto = true;
  const jw::cuda_source op{"op.cu", "__device__ int op(int x) { return x + 2; }"};
  const jw::linked_image image = must(linker().link({jw::cuda_source{"k.cu", source}, op}, options));
  CHECK(image.plan().lto_groups > 1);
  const jw::loaded_module loaded = must(jw::load(image));
  for (int kernel = 0; kernel < 4; ++kernel) CHECK(run(loaded, cat({"k", kernel}).c_str())[0] == 100 * (2 + kernel));
}

TEST_CASE_FIXTURE(fixture, "two constants: kb writes 6" * needs_gpu()) {
  for (const std::string& route : linking_routes()) {
    const auto image = linker_for(route).link({input("cases/two-constants/a.ptx"), input("cases/two-constants/b.ptx")});
    CHECK_MESSAGE(run(must(jw::load(must(image))), "kb")[0] == 6, route);
  }
}

TEST_CASE_FIXTURE(fixture,
                  "PTX newer than the driver is refused for it, and runs by every other route" * needs_older_driver()) {
  const std::vector<jw::tool_report> tools = jw::survey(config().toolchain);
  const std::string driver = to_string(tools[0].version.value());
  const std::string toolkit = to_string(tools[1].version.value());
  const jw::code_library code{input("alone.ptx")};
  const auto refused = linker_for("driver").link(code);
  expect_error(refused, jw::error_kind::input_too_new, {"alone.ptx", driver, toolkit, "Link with nvJitLink"});
  MESSAGE(refused.error().message());
  for (const char* route :
       {"nvjitlink", "staged<ptxcompiler, nvjitlink>", "whole_program<ptxcompiler>", "driver first", "default"})
    expect_fill(linker_for(route).link(code));
  CHECK(linker_for("driver first").plan(code).route == "nvjitlink");
  CHECK(linker_for("driver first").plan({module_of("old", kernel_text("k"))}).route == "driver");
  CHECK(must(linker().needs_mvc()));
  expect_fill(linker_for("driver").make_loadable({"alone.ptx", input_bytes("alone.ptx")}));

  // The newer nvJitLink alone, beside whatever ptxas the host has.
  jw::toolchain_options mixed;
  mixed.nvjitlink.path = tools[1].path;
  mixed.roots = {"/usr/local/cuda"};
  const auto image = linker({jw::toolchain(mixed), jw::cache::none(), {}, nullptr})
                         .link({jw::ptx{"alone.ptx", inflated(input_bytes("alone.ptx").view())}});
  expect_fill(image);
  MESSAGE(image->plan().explain());
}

TEST_CASE_FIXTURE(fixture, "a split module computes what the direct one does" * needs_gpu()) {
  const std::pair<const char*, int> steps[] = {
      {"add_to_counter", 7},  {"read_counter", 7}, {"add_to_counter", 9}, {"read_counter", 10}, {"add_to_private", 101},
      {"read_private", 101},  {"read_first", 2},   {"read_second", 700},  {"call_strong", 10},  {"call_static", 36},
      {"call_weak", 8},       {"remember", 1},     {"compare", 63},       {"call_virtual", 8},  {"use_tile", 26},
      {"use_tile_again", 10}, {"bounded", 1},      {"unbounded", 2},      {"print_one", 31},    {"print_two", 42}};
  for (const char* name : {"state.ptx", "state-lineinfo.ptx"}) {
    std::vector<std::string> routes = linking_routes();
    routes.emplace_back("whole program");
    for (const std::string& route : routes) {
      INFO(name, " through ", route);
      const bool is_whole = route == "whole program";
      jw::link_options options;
      options.codegen = is_whole ? jw::codegen_mode::automatic : jw::codegen_mode::relocatable;
      const jw::linked_image image = must(
          linker_for(is_whole ? "default" : route).link({jw::ptx{name, inflated(input_bytes(name).view())}}, options));
      CHECK((pieces_in(image) > 10) == (route == "default" || contains(route, "staged")));
      const jw::loaded_module loaded = must(jw::load(image));
      const int changed = 700;
      REQUIRE(gpu::write(must(loaded.global("second_table")).address + 8, &changed, 4));
      for (const auto& [kernel, value] : steps) CHECK_MESSAGE(run(loaded, kernel, {1, 1, 16})[0] == value, kernel);
      int host_only[3] = {};
      REQUIRE(must(loaded.global("host_only")).size == sizeof host_only);
      REQUIRE(gpu::read(host_only, must(loaded.global("host_only")).address, sizeof host_only));
      CHECK(host_only[2] == 13);
    }
  }
}

TEST_CASE_FIXTURE(fixture, "library code runs, and its resources are those that the driver sees" * needs_gpu()) {
  const jw::linked_image image = must(linker().link({input("libraries.ptx"), input("state.ptx")}));
  const jw::loaded_module loaded = must(jw::load(image));
  std::vector<int> keys(32);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<int>(i * 7 % 32);
  const gpu::array<int> memory(keys);
  REQUIRE(gpu::run(must(loaded.function("block_sort")), {1, 32}, memory.address()) == 0);
  std::sort(keys.begin(), keys.end());
  CHECK(memory.values() == keys);
  for (const jw::kernel_info& kernel : image.kernels()) {
    const auto attribute = [&](int which) {
      int value = -1;
      REQUIRE(gpu::call("cuFuncGetAttribute", &value, which, must(loaded.function(kernel.name))) == 0);
      return static_cast<unsigned>(value);
    };
    INFO(kernel.name);
    CHECK(kernel.shared_bytes == attribute(1));
    CHECK(kernel.local_bytes == attribute(3));
    CHECK(kernel.registers == attribute(4));
  }
}

TEST_CASE_FIXTURE(fixture,
                  "dynamic parallelism and cooperative groups run, also from an archive and under LTO" * needs_gpu()) {
  for (const std::string& route : linking_routes()) {
    for (const std::string name : {"nested.ptx", "nested.a", "nested.ltoir"}) {
      if (name == "nested.ltoir" && route != "default") continue;
      INFO(name, " through ", route);
      const jw::loaded_module loaded = must(jw::load(must(linker_for(route).link({input(name)}))));
      CHECK(run(loaded, "parent")[3] == 103);
      const std::vector<int> exchanged = run(loaded, "exchange", {4, 1, 0, true});
      CHECK(std::vector<int>(exchanged.begin() + 4, exchanged.begin() + 8) == std::vector<int>{2, 3, 4, 1});
    }
  }
}

TEST_CASE_FIXTURE(fixture, "hooks prepare real modules and libraries, also after a cache hit and from a stored image" *
                               needs_gpu()) {
  int set_up = 0;
  int last_seen = 0;
  const auto setup = [&set_up](const jw::loaded_module& loaded) -> jw::result<void> {
    const int value = 100 * ++set_up;
    CHECK(gpu::write(must(loaded.global("next_ticket")).address, &value, 4));
    return {};
  };
  const auto teardown = [&last_seen](const jw::loaded_module& loaded) {
    CHECK(gpu::read(&last_seen, must(loaded.global("next_ticket")).address, 4));
  };
  const jw::code_library tickets = jw::runtime_library(
      "tickets",
      {jw::cuda_source{"__device__ int next_ticket; __device__ int ticket() { return next_ticket++; }"}.with_hooks(
          setup, teardown)});
  jw::source_options names;
  names.name_expressions = {"take<2>"};
  const jw::code_library inputs{
      jw::cuda_source{"__device__ int ticket(); template <int N> __global__ void take(int* p) { *p = N + ticket(); }"}
          .with_options(names),
      tickets};
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 24, 0, "unused", nullptr});

  CHECK(run(must(jw::load(must(linker(values).link(inputs)))), "take<2>")[0] == 102);
  CHECK(last_seen == 101);
  const jw::linked_image hit = must(linker(values).link(inputs));
  CHECK(run(must(jw::load(hit)), "take<2>")[0] == 202);
  CHECK(run(must(jw::load(must(jw::deserialize_image(must(serialize(hit)), tickets)))), "take<2>")[0] == 302);

  void* second = nullptr;
  {
    std::optional<jw::loaded_library> library;
    std::thread([&] { library = must(jw::load_library(hit)); }).join();  // a thread with no context
    CHECK(run(must(library->kernel("take<2>")))[0] == 402);
    CHECK(run(must(library->kernel("take<2>")))[0] == 403);
    REQUIRE(gpu::call("cuCtxCreate_v2", &second, 0U, 0) == 0);
    CHECK(run(must(library->kernel("take<2>")))[0] == 502);
    CHECK(must(library->in_context())->handle() != nullptr);
  }
  CHECK(last_seen == 402);
  CHECK(gpu::call("cuCtxDestroy_v2", second) == 0);
}

TEST_CASE_FIXTURE(fixture, "the driver's refusals are named" * needs_gpu()) {
  const jw::linked_image image = must(linker().link({input("alone.ptx")}));
  const jw::loaded_module loaded = must(jw::load(image));
  expect_error(loaded.function("fil"), jw::error_kind::unknown_kernel, {"'fil'", "'fill'"});
  expect_error(loaded.global("nothing"), jw::error_kind::undefined_symbol, {"'nothing'"});
  expect_error(jw::load(must(linker().link({module_of("k", kernel_text("k"))}, jw::sm(80)))),
               jw::error_kind::arch_mismatch, {"sm_80", "sm_90"});
  std::thread([&] {
    expect_error(jw::load(image), jw::error_kind::no_context);
    expect_error(linker_for("driver").link({module_of("k", kernel_text("k"))}, jw::sm(90)), jw::error_kind::no_context);
    const jw::loaded_library library = must(jw::load_library(image));
    CHECK(must(library.kernel("fill")) != nullptr);
  }).join();

  jw::link_options to_ptx;
  to_ptx.output = jw::output_kind::ptx;
  const auto text = linker().link({input("alone.ltoir")}, to_ptx);
  driver_is_older() ? expect_error(jw::load(must(text)), jw::error_kind::driver_too_old) : expect_fill(text);
}

TEST_CASE_FIXTURE(fixture, "an image stored by another process, on a machine without a GPU, runs" * needs_gpu()) {
  expect_fill(jw::deserialize_image(must(jw::detail::os::read_file("tests/stored/format-1/image.stored"))));
}

}  // namespace test::gpu_run_test
