// A small JIT engine: engine ['a * b + sqrt(c)'...]
//
// For each query it generates an operator, links it into a prebuilt kernel, runs that and checks it against the CPU.
// With no arguments it answers 200 different queries, from 8 threads. The first query is also kept as a graph, which
// is replayed after the others have pushed its module out of the cache.
#include <atomic>
#include <future>
#include <jitweld/compiled.hpp>
#include <jitweld/or_throw.hpp>
#include <jitweld/run.hpp>
#include <stdexcept>

#include "examples/engine/expression.hpp"
#include "examples/gpu.hpp"
#include "fragments.hpp"

namespace {

namespace jw = jitweld;

jw::code_library code_for(const engine::expression& formula) {
  jw::source_options options;
  options.bundles = {fragments::headers()};
  const std::string text = "#include <ops.cuh>\n__device__ double apply(double a, double b, double c) { return ";
  return {fragments::library(), jw::cuda_source{"operator.cu", text + formula.source() + "; }"}.with_options(options)};
}

constexpr int rows = 10000;

std::vector<double> column(int number) {
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) values.push_back((3 * row + number) % 101 - 1.5);
  return values;
}

// One query, with its columns on the host and on the device.
class query {
 public:
  explicit query(const std::string& text) : formula_(jw::or_throw(engine::parser::parse(text))) {}

  void launch(const jw::kernel_cache& kernels, CUstream_st* stream = nullptr) const {
    const jw::shared_module module = jw::or_throw(kernels.get(formula_.source(), [&] { return code_for(formula_); }));
    // An engine learns the number of its columns at run time.
    std::vector<gpu::pointer> addresses;
    for (const gpu::array<double>& input : device_) addresses.push_back(input.address());
    addresses.push_back(out_.address());
    std::vector<const void*> arguments;
    for (const gpu::pointer& address : addresses) arguments.push_back(&address);
    arguments.push_back(&rows);
    jw::or_throw(jw::launch(jw::or_throw(module.kernel("transform")), {(rows + 255) / 256, 256, 0, stream},
                            jw::argument_array{arguments.data(), arguments.size()}));
  }

  bool agrees_with_cpu() const {
    const std::vector<double> values = out_.values();
    for (std::size_t i = 0; i < rows; ++i) {
      const double expected = formula_.evaluate({host_[0][i], host_[1][i], host_[2][i]});
      const bool is_same = values.at(i) == expected || (std::isnan(values[i]) && std::isnan(expected));
      if (!is_same && !(std::abs(values[i] - expected) <= 1e-9 * (1 + std::abs(expected)))) return false;
    }
    return true;
  }

 private:
  engine::expression formula_;
  std::vector<double> host_[3] = {column(0), column(1), column(2)};
  gpu::array<double> device_[3] = {gpu::array(host_[0]), gpu::array(host_[1]), gpu::array(host_[2])};
  gpu::array<double> out_{std::vector<double>(rows)};
};

void check(int status) {
  if (status != 0) throw std::runtime_error("the driver gave error " + std::to_string(status));
}

// Returns a CUgraphExec. The captured launch makes it an owner of the query's module.
void* record(const query& recorded, const jw::kernel_cache& kernels) {
  CUstream_st* stream = nullptr;
  void* graph = nullptr;
  void* runnable = nullptr;
  check(gpu::call("cuStreamCreate", &stream, 0U));
  check(gpu::call("cuStreamBeginCapture_v2", stream, 0));
  recorded.launch(kernels, stream);
  check(gpu::call("cuStreamEndCapture", stream, &graph));
  check(gpu::call("cuGraphInstantiateWithFlags", &runnable, graph, 0ULL));
  check(gpu::call("cuGraphDestroy", graph));
  check(gpu::call("cuStreamDestroy_v2", stream));
  return runnable;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> queries(argv + 1, argv + argc);
  for (int i = 0; argc == 1 && i < 200; ++i)
    queries.push_back(std::string("a ") + "+-*/"[i % 4] + " b + sqrt(c) * " + std::to_string(i));
  std::atomic<int> compiled{0};
  jw::linker_config config;
  config.events = [&compiled](const jw::event& news) {
    compiled += news.kind == jw::event_kind::compile_started ? 1 : 0;
  };
  const jw::any_linker linker = jw::make_linker(config);
  if (!jw::devices() || !gpu::make_primary_context_current()) {
    jw::or_throw(linker.link(code_for(jw::or_throw(engine::parser::parse(queries[0]))), jw::sm(90)));
    std::printf("%d compiled, but not run: there is no GPU\n", compiled.load());
    return 0;
  }

  jw::kernel_cache_options options;
  options.capacity = 16;
  const jw::kernel_cache kernels(linker, options);
  const query first(queries[0]);
  void* const graph = record(first, kernels);

  std::atomic<std::size_t> next{0};
  std::atomic<std::size_t> right{0};
  const auto serve = [&] {
    gpu::make_primary_context_current();
    for (std::size_t i = next++; i < queries.size(); i = next++) {
      const query asked(queries[i]);
      asked.launch(kernels);
      right += asked.agrees_with_cpu() ? 1 : 0;
    }
  };
  std::future<void> threads[8];
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, serve);
  for (std::future<void>& thread : threads) thread.get();
  std::printf("%zu of %zu queries agree with the CPU; %d compiled\n", right.load(), queries.size(), compiled.load());

  check(gpu::call("cuGraphLaunch", graph, nullptr));
  const bool is_replayed_right = first.agrees_with_cpu();
  check(gpu::call("cuGraphExecDestroy", graph));
  std::printf("after %d evictions the graph %s\n", static_cast<int>(kernels.counters().evictions),
              is_replayed_right ? "agrees too" : "is wrong");
  return right == queries.size() && is_replayed_right ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
