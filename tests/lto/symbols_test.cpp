// The checks that the symbols of LTO-IR allow.
#include "jitweld/utility/inspect.hpp"
#include "tests/lto/fixture.hpp"

namespace test::lto_symbols_test {

jw::linkable_code caller() {
  return ltoir_of("caller", R"(extern "C" __device__ int op(int, int); extern __device__ int table[4];
                               extern "C" __global__ void fill(int* p) { *p = op(*p, table[*p]); })");
}

TEST_CASE("a prototype or a size that differs between LTO-IR inputs is refused") {
  const auto link_with = [](const std::string& text) {
    return linker().link({caller(), ltoir_of("callee", text)}, jw::sm(90));
  };
  const std::string table = "__device__ int table[4]; extern \"C\" __device__ ";
  for (const char* other : {"int op(int) { return 1; }", "int op(int, long) { return 1; }", "void op(int, int) {}",
                            "double op(int, int) { return 1; }"}) {
    expect_error(link_with(table + other), jw::error_kind::prototype_mismatch, {"'op'", "caller", "callee"});
  }
  expect_error(link_with("__device__ int table[2]; extern \"C\" __device__ int op(int, int) { return 1; }"),
               jw::error_kind::prototype_mismatch, {"'table'", "16 bytes", "8 bytes"});
  CHECK(must(link_with(table + "int op(int, int) { return 1; }")).unchecked() ==
        std::vector<std::string>{"caller", "callee"});
}

TEST_CASE("LTO-IR may declare a result for a void function, as numba-cuda does, only if no call reads it") {
  const std::string definition = R"(extern "C" __device__ void consume(int* p) { *p = 42; })";
  const auto calling = [](const std::string& declaration, const std::string& body) {
    return ltoir_of("caller", cat({"extern \"C\" __device__ ", declaration,
                                   "; extern \"C\" __global__ void k(int* p) {", body, "}"}));
  };
  const jw::linkable_code callee = ltoir_of("callee", definition);
  const jw::linkable_code careless = calling("int* consume(int*)", "consume(p); consume(p + 1);");
  const jw::linkable_code exact = calling("void consume(int*)", "consume(p); consume(p + 1);");
  CHECK(meaning_of(must(linker().link({careless, callee}, jw::sm(90))).code()) ==
        meaning_of(must(linker().link({exact, callee}, jw::sm(90))).code()));

  for (const jw::linkable_code& wrong : {calling("int* consume(int*)", "consume(p); *consume(p + 1) = 1;"),
                                         calling("int* consume(int*)", "while (*p) p = consume(p);"),
                                         calling("int* consume(int*, int)", "consume(p, 1);")}) {
    expect_error(linker().link({wrong, callee}, jw::sm(90)), jw::error_kind::prototype_mismatch, {"'consume'"});
  }
  const jw::ptx compiled = module_of("callee", ".visible .func consume(.param .b64 p) { ret; }");
  expect_error(linker().link({careless, compiled}, jw::sm(90)), jw::error_kind::prototype_mismatch, {"'consume'"});
}

TEST_CASE("a function in both LTO-IR and PTX is refused, also if that LTO-IR has kernels and never calls it") {
  const jw::ptx other = module_of("other", ".visible .func (.param .f32 r) half(.param .f32 x) { ret; }");
  const std::string kernel = R"(extern "C" __global__ void k(float* p))";
  expect_error(
      linker().link(
          {ltoir_of("ir", R"(extern "C" __device__ float half(float x) { return x; })" + kernel + "{}"), other},
          jw::sm(90)),
      jw::error_kind::duplicate_symbol, {"'half'", "ir", "other"});
  // LTO-IR shows only the size of a float, so the rest is for the vendor to judge.
  CHECK(
      !linker()
           .plan({ltoir_of("ir", R"(extern "C" __device__ float half(float);)" + kernel + "{ *p = half(*p); }"), other},
                 jw::sm(90))
           .failure);
}

TEST_CASE("kernels of LTO-IR are matched exactly, on every route and in PTX output") {
  const jw::linkable_code code = ltoir_of("ir", R"(__device__ int spare;
    extern "C" __global__ void fill(int* p) { *p = 1; } extern "C" __global__ void fill_more(int* p) { *p = 2; })");
  jw::link_options options(jw::sm(90));
  options.kernels = {"fill"};
  for (const char* route : {"default", "nvjitlink", "staged<ptxas, nvjitlink>"}) {
    for (const jw::output_kind output : {jw::output_kind::cubin, jw::output_kind::ptx}) {
      options.output = output;
      const jw::linked_image image = must(linker_for(route).link({code}, options));
      CHECK(kernel_names(image) == "fill");
      CHECK(warnings_of(image) == "");
      CHECK(contains(image.code().view(), "spare"));
    }
  }
  options.kernels = {"fil"};
  expect_error(linker().plan({code}, options).failure.value(), jw::error_kind::unknown_kernel,
               {"'fil'", "'fill_more'"});
}

TEST_CASE("a runtime library is pulled into an LTO link without a failed link, and dead code needs none") {
  const jw::code_library library = jw::runtime_library(
      "ops",
      {ltoir_of("ops", R"(__device__ int table[4]; extern "C" __device__ int op(int a, int b) { return a + b; })")});
  const jw::linked_image image = must(linker().link({caller(), library}, jw::sm(90)));
  CHECK(image.plan().retries == std::vector{jw::retry_cause::needs_library});
  CHECK(count_steps(image, jw::link_step::final_link) == 1);
  expect_error(linker().link({caller()}, jw::sm(90)), jw::error_kind::undefined_symbol);

  const jw::linkable_code dead = ltoir_of("dead", R"(__device__ void missing(); __device__ bool is_on();
    extern "C" __global__ void k() { if (is_on()) missing(); })");
  const jw::linkable_code off = ltoir_of("off", "__device__ bool is_on() { return false; }");
  const jw::any_linker cached = linker(with_memory_cache());
  CHECK(cached.link({dead, off}, jw::sm(90)));

  // A library that defines the dead name is pulled in, whether or not the link without it is cached.
  const jw::code_library spare = jw::runtime_library("spare", {ltoir_of("spare", "__device__ void missing() {}")});
  for (const jw::any_linker& with : {linker(), cached})
    CHECK(must(with.link({dead, off, spare}, jw::sm(90))).plan().retries ==
          std::vector{jw::retry_cause::needs_library});
}

TEST_CASE("the symbols of LTO-IR are listed once for each content, and inspect shows them") {
  const jw::linker_config values = with_memory_cache();
  const jw::bytes library = std::get<jw::ltoir>(input("callee.ltoir")).content();
  const auto listings = [&](const jw::linkable_code& user) {
    const jw::linked_image image = must(linker(values).link({user, jw::ltoir{"callee", library}}, jw::sm(90)));
    return count_steps(image, jw::link_step::list_symbols);
  };
  CHECK(listings(input("caller.ltoir")) == 2);
  CHECK(listings(ltoir_of("other", "__global__ void other() {}")) == 1);

  CHECK(!must(jw::inspect(caller())).entries.at(0).symbols);
  std::string listed;
  const jw::code_info info = must(jw::inspect(caller(), config()));
  for (const jw::symbol& one : info.entries.at(0).symbols.value())
    listed += cat({one.defined ? "defines " : "needs ", to_string(one.kind), " ", one.name, " ", one.signature, "\n"});
  expect_words(listed, {"needs function op iii", "needs global variable table", "defines kernel fill"});
  expect_words(run_cli({"inspect", "--toolkit", toolkit_root(), "--no-cache", input_path("callee-lto.fatbin")}).out,
               {"ltoir for sm_90", "or later\n    defines strong function"});
}

}  // namespace test::lto_symbols_test
