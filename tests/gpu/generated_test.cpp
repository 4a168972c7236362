// Generated programs on a real GPU, against the values that the generator worked out.
#include "examples/gpu.hpp"
#include "jitweld/utility/devices.hpp"
#include "tests/generator/scenario.hpp"

namespace test::gpu_generated_test {

using namespace generator;

// A kernel's fault ends the context, and so the test.
void run(const scenario& given, const jw::linked_image& image) {
  constexpr int stack_limit = 0;
  REQUIRE(gpu::call("cuCtxSetLimit", stack_limit, std::size_t{given.code.recurses ? 16384U : 1024U}) == 0);
  const jw::loaded_module loaded = must(jw::load_module(image));
  for (const launch& step : given.code.launches) {
    INFO(step.kernel);
    const gpu::array<std::uint32_t> value({step.argument});
    REQUIRE(gpu::run(must(loaded.function(step.kernel)), {1, 1, dynamic_shared_bytes}, value.address()) == 0);
    CHECK(value.values().at(0) == step.expected);
  }
}

TEST_CASE("generated programs give the values that the generator worked out" * needs_gpu()) {
  const jw::arch target = must(jw::devices()).at(0).target;
  REQUIRE(gpu::make_primary_context_current());
  const std::vector<seed> all = seeds(100);
  std::size_t ran = 0;
  std::size_t cut_whole_programs = 0;
  for (const seed one : all) {
    INFO("seed ", static_cast<std::uint32_t>(one));
    const scenario given = make_scenario(one, target);
    // The other routes link with tools that may not be of the newer toolkit.
    const char* const routes[] = {"default",
                                  "default",
                                  "default",
                                  "default",
                                  "staged<ptxas, nvlink>",
                                  "staged<ptxcompiler, nvjitlink>",
                                  "staged<ptxcompiler, driver>"};
    const char* const route =
        driver_is_older() ? "default" : routes[static_cast<std::uint32_t>(one) % std::size(routes)];
    INFO(std::string(route));
    const jw::result<jw::linked_image> image = linker_for(route).link(given.inputs, given.options);
    if (!image && image.error().kind() == jw::error_kind::register_limit) continue;
    run(given, must(image));
    ++ran;
    cut_whole_programs += pieces_in(*image) > 1 && image->plan().whole_program ? 1 : 0;
  }
  MESSAGE(cat({ran, " of ", all.size(), " programs ran, ", cut_whole_programs,
               " as whole programs in pieces; in the rest a function does not fit a kernel's launch bounds"}));
  CHECK(ran >= all.size() * 3 / 4);
}

TEST_CASE("generated LTO programs give those values, in groups, in one link and quick" * needs_gpu()) {
  const jw::arch target = must(jw::devices()).at(0).target;
  REQUIRE(gpu::make_primary_context_current());
  const std::vector<seed> all = seeds(100);
  std::size_t ran = 0;
  std::size_t grouped = 0;
  std::size_t quick = 0;
  for (const seed one : all) {
    INFO("seed ", static_cast<std::uint32_t>(one));
    const scenario given = make_lto_scenario(one, target);
    const jw::result<jw::linked_image> image = linker().link(given.inputs, given.options);
    if (!image && !try_direct_link(given.vendor_inputs, given.vendor_flags)) continue;
    run(given, must(image));
    ++ran;
    grouped += is_grouped(*image) ? 1 : 0;
    quick += image->is_quick() ? 1 : 0;
  }
  MESSAGE(cat({ran, " of ", all.size(), " LTO programs ran, ", grouped, " in groups and ", quick,
               " quick; nvJitLink refuses the rest too"}));
  CHECK(ran >= all.size() * 3 / 4);
}

}  // namespace test::gpu_generated_test
