// Libraries that are linked only when needed.
#include "tests/support/fixtures.hpp"

namespace test::link_runtime_library_test {

std::string added(const jw::linked_image& image) {
  std::string names;
  for (const std::string& note : image.plan().notes) names += jw::detail::after(note, "added the runtime library ");
  return names;
}

std::string added_to(const jw::code_library& inputs, const jw::any_linker& with = linker()) {
  return added(must(with.link(inputs, jw::sm(90))));
}

TEST_CASE("a runtime library is linked when a symbol or a mark calls for it, whatever its form") {
  const jw::code_library idle =
      jw::runtime_library("idle", {module_of("idle.ptx", ".visible .func unused() { ret; }")});
  for (const char* callee : {"callee.ptx", "callee.a", "callee.cu", "callee.ltoir"}) {
    INFO(std::string(callee));
    const jw::code_library math = jw::runtime_library("math", {input(callee)});
    CHECK(added_to({idle, math, input("alone.ptx")}).empty());
    CHECK(added_to({idle, math, input("caller.cubin")}) == "'math'");
    CHECK(added_to({idle, math, input("caller.ltoir")}) == "'math'");
    CHECK(added_to({idle, math, jw::ptx{input_bytes("alone.ptx")}.needing("math")}) == "'math'");
  }
  expect_error(linker().link({idle, input("caller.ptx")}, jw::sm(90)), jw::error_kind::undefined_symbol, {"twice"});
  expect_error(linker().link({jw::ptx{"a.ptx", input_bytes("alone.ptx")}.needing("math")}, jw::sm(90)),
               jw::error_kind::bad_input, {"a.ptx", "'math'"});
  expect_error(linker().link({idle}, jw::sm(90)), jw::error_kind::bad_input, {"nothing to link"});
}

TEST_CASE("runtime libraries may need each other, and a fault in one that is not needed does no harm") {
  const jw::code_library inner = jw::runtime_library("inner", {module_of("g.ptx", ".visible .func g() { ret; }")});
  const jw::code_library outer = jw::runtime_library(
      "outer", {inner, module_of("f.ptx", ".extern .func g();\n.visible .func f() { call g; ret; }")});
  const jw::code_library broken = jw::runtime_library("broken", {jw::cubin{"broken.cubin", "junk", 4}});
  CHECK(added_to({broken, outer, module_of("k.ptx", ".extern .func f();\n" + kernel_text("k", 1, "call f;"))}) ==
        "'outer''inner'");
  expect_error(linker().link({broken, input("caller.ptx")}, jw::sm(90)), jw::error_kind::bad_input, {"broken.cubin"});
}

TEST_CASE("a runtime library that defines malloc replaces the driver's") {
  const jw::code_library heap = jw::runtime_library(
      "heap", {module_of("heap.ptx", ".visible .func (.param .b64 r) malloc(.param .b64 n) { ret; }")});
  CHECK(added_to({heap, jw::cuda_source{"__global__ void k(void** p) { *p = malloc(4); }"}}) == "'heap'");
  CHECK(added_to({heap, input("cases/undefined-symbol/print.ptx")}).empty());
}

TEST_CASE("a declared device function brings its definition, and the caller's own wins") {
  const jw::code_library twice = jw::device_function("twice", {input("callee.ltoir")});
  CHECK(added_to({twice, input("caller.ptx")}) == "'twice'");
  CHECK(added_to({twice, input("caller.ptx"), input("callee.ptx")}).empty());
  const jw::code_library wrong =
      jw::device_function("twice", {module_of("other.ptx", ".visible .func other() { ret; }")});
  expect_error(linker().link({wrong, input("caller.ptx")}, jw::sm(90)), jw::error_kind::undefined_symbol, {"twice"});
}

TEST_CASE("libcudadevrt.a is added once when needed, and its kernels are hidden") {
  for (const char* name : {"nested.ptx", "nested.a", "nested.ltoir", "nested.cu"}) {
    INFO(std::string(name));
    const jw::linked_image image = must(linker().link({input(name)}, jw::sm(90)));
    CHECK(added(image) == "'cudadevrt'");
    CHECK(kernel_names(image) == "child exchange parent");
  }
  CHECK(added_to({input("nested.o")}, linker_for("nvlink")) == "'cudadevrt'");
  CHECK(added_to({jw::ptx{input_bytes("alone.ptx")}.needing("cudadevrt")}) == "'cudadevrt'");
  const jw::linked_image given =
      must(linker().link({input("nested.ptx"), input("cases/cudadevrt/libcudadevrt.a")}, jw::sm(90)));
  CHECK(added(given).empty());
  CHECK(kernel_names(given) == "child exchange parent");

  jw::link_options options(jw::sm(90));
  options.kernels = {"parent"};
  const jw::linked_image launched = must(linker().link({input("nested.ptx")}, options));
  CHECK(kernel_names(launched) == "child parent");
  CHECK(warnings_of(launched).empty());
}

TEST_CASE("a toolkit without libcudadevrt.a says where to get it" * needs_other_toolkits()) {
  expect_error(linker(config_with("13.2")).link({input("nested.ptx")}, jw::sm(90)), jw::error_kind::tool_missing,
               {"libcudadevrt.a", "__cudaCDP", "cuda-cudart"});
}

TEST_CASE("a cached link remembers what it lacks, and not what supplied it") {
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 24, 0, "unused", nullptr});
  const jw::any_linker with = linker(values);
  const jw::code_library inputs{input("caller.ltoir"), jw::runtime_library("math", {input("callee.ptx")})};
  CHECK(added_to(inputs, with) == "'math'");
  const std::uint64_t misses = values.cache.counters().misses;
  CHECK(added_to(inputs, with) == "'math'");
  CHECK(values.cache.counters().misses == misses);
  CHECK(added_to({input("caller.ltoir"), jw::runtime_library("other", {input("callee.cubin")})}, with) == "'other'");
  expect_error(with.link({input("caller.ltoir")}, jw::sm(90)), jw::error_kind::undefined_symbol, {"twice"});
}

TEST_CASE("what the cache holds does not decide which libraries are pulled in, nor stop a link from being cached") {
  const jw::any_linker cached = linker(with_memory_cache());
  const jw::cuda_source user{"user.cu", "__global__ void k(void** p) { *p = malloc(4); }"};
  const jw::linkable_code code = must(cached.compile(user, jw::code_kind::ptx, jw::sm(90))).code();
  const jw::code_library heap = jw::runtime_library(
      "heap", {jw::cuda_source{"heap.cu", "extern \"C\" __device__ void* malloc(size_t) { return 0; }"}});
  const std::vector pulls_in{jw::retry_cause::needs_library};

  CHECK(must(cached.link({code, heap}, relocatable(jw::sm(90)))).plan().retries == pulls_in);
  CHECK(count_steps(must(cached.link({code}, relocatable(jw::sm(90)))), jw::link_step::final_link) == 1);
  CHECK(count_steps(must(cached.link({code}, relocatable(jw::sm(90)))), jw::link_step::final_link) == 0);
  CHECK(must(cached.link({code, heap}, relocatable(jw::sm(90)))).plan().retries == pulls_in);

  const jw::code_library broken = jw::runtime_library("broken", {jw::cuda_source{"broken.cu", "not C++"}});
  expect_words(warnings_of(must(linker().link({code, broken}, jw::sm(90)))), {"'broken'", "malloc"});
}

}  // namespace test::link_runtime_library_test
