// The example engine, and the example store against a real Redis on loopback.
#include "examples/engine/expression.hpp"
#include "examples/redis/redis_store.hpp"
#include "fragments.hpp"
#include "jitweld/utility/inspect.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/redis_server.hpp"

namespace test::examples_examples_test {

TEST_CASE("machines share links through Redis, and still link when it is down") {
  redis_server server;
  const auto machine = [&server] {
    jw::linker_config values = config();
    values.cache = jw::cache({0, 0, {}, std::make_shared<example::redis_store>("127.0.0.1", server.port)});
    return values;
  };
  const auto link = [](const jw::linker_config& values, int kernels) {
    return must(linker(values).link({module_of("m", large_kernels(kernels))}, jw::sm(90))).code();
  };
  const jw::linker_config first = machine();
  const jw::linker_config second = machine();
  const jw::bytes cubin = link(first, 3);
  CHECK(link(second, 3) == cubin);
  CHECK(second.cache.counters().misses == 0);
  link(second, 4);
  CHECK(second.cache.counters().store_hits == 1 + 3);

  server.stop();
  for (const jw::linker_config& values : {second, machine()}) {
    CHECK(link(values, 3) == cubin);
    CHECK(values.cache.counters().store_faults == 1 + 3);
  }
}

TEST_CASE("expressions parse with the usual precedence, or say where they stop") {
  CHECK(must(engine::parser::parse("a - b - 2 * -c / (1 + 1) + sqrt(16)")).evaluate({10, 3, 5}) == 16);
  CHECK(must(engine::parser::parse("a*0.5")).source() == "(a * 0x1p-1)");
  for (const char* wrong : {"", "a +", "(a", "a; trap()", "d", "inf"})
    expect_error(engine::parser::parse(wrong), jw::error_kind::bad_input, {"character"});
}

TEST_CASE("embedded fragments are borrowed LTO-IR for the oldest target, and link for newer ones") {
  const jw::detail::input& fragment = *jw::detail::access::state(fragments::library())->members.at(0).code;
  CHECK(fragment.name == "kernel.cu");
  CHECK(jw::detail::retained_size(fragment.content) == 0);
  CHECK(must(jw::inspect(jw::ltoir{fragment.content})).entries.at(0).target ==
        must(linker().supported_targets()).at(0));
  CHECK(fragments::headers().headers().at(0).name == "ops.cuh");
  jw::link_options options;
  options.source.bundles = {fragments::headers()};
  const jw::cuda_source op{
      "#include <ops.cuh>\n__device__ double apply(double a, double, double) { return checked_sqrt(a); }"};
  CHECK(must(linker().link_each({fragments::library(), op}, {jw::sm(80), jw::sm(120)}, options)).at(1).plan().lto);
}

TEST_CASE("the engine compiles nothing on its second start") {
  const scratch folder;
  const scoped_variable toolkit("JITWELD_TOOLKIT", toolkit_root());
  const scoped_variable cache("JITWELD_CACHE_DIR", folder.path());
  for (const char* count : {"1 compiled", "0 compiled"}) {
    const ran result = run({"examples/engine/engine", "a * b + sqrt(c)"});
    CHECK_MESSAGE(result.status == 0, result.err);
    expect_words(result.out, {count, needs_gpu().data ? "not run" : "1 of 1 queries"});
  }
}

}  // namespace test::examples_examples_test
