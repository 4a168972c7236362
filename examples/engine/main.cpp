// A small JIT engine: engine ['a * b + sqrt(c)'...]
//
// For each query it generates an operator, links it into a prebuilt kernel, runs that and checks it against the CPU.
// With no arguments it answers 200 different queries, from 8 threads.
#include <atomic>
#include <future>
#include <jitweld/compiled.hpp>
#include <jitweld/or_throw.hpp>
#include <jitweld/run.hpp>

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

bool is_answered_right(const jw::kernel_cache& kernels, const std::string& query) {
  const engine::expression formula = jw::or_throw(engine::parser::parse(query));
  const jw::shared_module module = jw::or_throw(kernels.get(formula.source(), [&] { return code_for(formula); }));
  constexpr int rows = 10000;
  std::vector<double> host[3];
  for (int i = 0; i < 3 * rows; ++i) host[i % 3].push_back(i % 101 - 1.5);
  const gpu::array<double> a(host[0]), b(host[1]), c(host[2]), out(host[0]);
  jw::or_throw(jw::launch(jw::or_throw(module.kernel("transform")), {{(rows + 255) / 256}, {256}}, a.address(),
                          b.address(), c.address(), out.address(), rows));
  const std::vector<double> values = out.values();
  for (std::size_t i = 0; i < rows; ++i) {
    const double expected = formula.evaluate({host[0][i], host[1][i], host[2][i]});
    const bool is_same = values.at(i) == expected || (std::isnan(values[i]) && std::isnan(expected));
    if (!is_same && !(std::abs(values[i] - expected) <= 1e-9 * (1 + std::abs(expected)))) return false;
  }
  return true;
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

  const jw::kernel_cache kernels(linker);
  std::atomic<std::size_t> next{0};
  std::atomic<std::size_t> right{0};
  const auto serve = [&] {
    gpu::make_primary_context_current();
    for (std::size_t i = next++; i < queries.size(); i = next++)
      right += is_answered_right(kernels, queries[i]) ? 1 : 0;
  };
  std::future<void> threads[8];
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, serve);
  for (std::future<void>& thread : threads) thread.get();
  std::printf("%zu of %zu queries agree with the CPU; %d compiled\n", right.load(), queries.size(), compiled.load());
  return right == queries.size() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
