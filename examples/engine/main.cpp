// A small JIT engine: engine KERNEL.ltoir 'a * b + sqrt(c)'
//
// It generates the operator, links it by LTO into a prebuilt kernel, runs it and checks the result against the CPU.
#include <algorithm>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>
#include <memory>

#include "examples/engine/expression.hpp"
#include "examples/gpu.hpp"

namespace {

namespace jw = jitweld;

constexpr const char* runtime_source = R"(
extern "C" { __device__ unsigned* negative_roots; }
extern "C" __device__ double checked_sqrt(double x) {
  if (x >= 0) return sqrt(x);
  atomicAdd(negative_roots, 1);
  return 0;
})";

// Linked only into queries that call it. Its counter is allocated after each load, and read before unloading.
jw::code_library make_runtime() {
  const auto setup = [](const jw::loaded_module& loaded) -> jw::result<void> {
    const jw::result<jw::device_global> slot = loaded.global("negative_roots");
    if (!slot) return slot.error();
    gpu::pointer counter = 0;
    const unsigned zero = 0;
    if (gpu::call("cuMemAlloc_v2", &counter, sizeof zero) == 0 && gpu::write(counter, &zero, sizeof zero) &&
        gpu::write(slot->address, &counter, sizeof counter)) {
      return {};
    }
    return jw::error(jw::error_kind::load_failed, "there is no device memory for the counter");
  };
  const auto teardown = [](const jw::loaded_module& loaded) {
    const jw::result<jw::device_global> slot = loaded.global("negative_roots");
    gpu::pointer counter = 0;
    unsigned count = 0;
    if (!slot || !gpu::read(&counter, slot->address, sizeof counter) || !gpu::read(&count, counter, sizeof count))
      return;
    std::printf("runtime: %u roots of negative numbers were taken as 0\n", count);
    gpu::call("cuMemFree_v2", counter);
  };
  return jw::device_function("checked_sqrt",
                             {jw::cuda_source{"runtime.cu", runtime_source}.with_hooks(setup, teardown)});
}

bool run_and_check(const jw::linked_image& image, const engine::expression& formula) {
  constexpr int rows = 100000;
  std::vector<double> a(rows);
  std::vector<double> b(rows);
  std::vector<double> c(rows);
  for (std::size_t i = 0; i < a.size(); ++i) {
    a[i] = 0.25 * static_cast<double>(i + 1);
    b[i] = static_cast<double>(i % 7) + 1.5;
    c[i] = static_cast<double>(i % 100) - 1.5;
  }
  const jw::loaded_module loaded = jw::or_throw(jw::load(image));
  const gpu::array<double> columns[] = {gpu::array<double>(a), gpu::array<double>(b), gpu::array<double>(c),
                                        gpu::array<double>(a)};
  const int status =
      gpu::run(jw::or_throw(loaded.function("transform")), {(rows + 255) / 256, 256}, columns[0].address(),
               columns[1].address(), columns[2].address(), columns[3].address(), rows);
  const std::vector<double> out = columns[3].values();
  int right = 0;
  for (std::size_t i = 0; status == 0 && i < out.size(); ++i) {
    const double expected = formula.evaluate({a[i], b[i], c[i]});
    const bool same = out[i] == expected || (std::isnan(out[i]) && std::isnan(expected));
    if (same || std::abs(out[i] - expected) <= 1e-12 * std::max(1.0, std::abs(expected))) ++right;
  }
  std::printf("%d of %d rows agree with the CPU\n", right, rows);
  return right == rows;
}

int query(const std::string& kernel_file, const std::string& text) {
  const engine::expression formula = jw::or_throw(engine::parser::parse(text));
  const jw::cuda_source generated{"operator.cu",
                                  "extern \"C\" __device__ double checked_sqrt(double);\n"
                                  "extern \"C\" __device__ double apply(double a, double b, double c) { return " +
                                      formula.source() + "; }"};
  const auto devices = jw::devices();
  const bool has_gpu = devices && !devices->empty() && gpu::make_primary_context_current();

  jw::linker_config config;
  config.events = [](const jw::event& news) {
    if (news.kind == jw::event_kind::compile_started) std::puts("first-time JIT, this will take a while");
  };
  const jw::linked_image image =
      jw::or_throw(jw::linker(config).link({jw::or_throw(jw::ltoir::from_file(kernel_file)), generated, make_runtime()},
                                           has_gpu ? jw::link_options() : jw::sm(90)));
  std::printf("%s", image.plan().explain().c_str());
  if (has_gpu) return run_and_check(image, formula) ? 0 : 1;
  std::puts("linked, but not run: there is no GPU");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) {
    std::fputs("usage: engine KERNEL.ltoir ['a * b + sqrt(c)']\n", stderr);
    return 2;
  }
  try {
    return query(argv[1], argc == 3 ? argv[2] : "a * b + sqrt(c)");
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
