// The trace of a link: no work is done twice, and a hit parses nothing.
#include <map>

#include "tests/support/reference.hpp"

namespace test::link_steps_test {

using step = jw::link_step;

// "a b b", sorted.
std::string inputs_of(const jw::linked_image& image, step wanted) {
  std::vector<std::string> names;
  for (const jw::timed_step& one : image.plan().steps) jw::detail::add_if(names, one.step == wanted, one.input);
  std::sort(names.begin(), names.end());
  return jw::detail::join(names, " ");
}

// New inputs each time. The source calls one runtime library, which calls another; a third is idle.
jw::code_library program() {
  const std::string weak_table = ".weak .func w() { ret; }\n.weak .global .u64 table = w;\n";
  return {
      jw::cuda_source{
          "main.cu",
          R"(extern "C" __device__ int outer(int); extern "C" __global__ void k(int* p) { *p = outer(*p); })"},
      module_of("large.ptx", weak_table + large_kernels(3)),
      module_of("weak.ptx", ".weak .func w() { ret; }"),
      jw::runtime_library(
          "outer",
          {jw::cuda_source{
              "outer.cu",
              R"(extern "C" __device__ int twice(int); extern "C" __device__ int outer(int x) { return twice(x); })"}}),
      jw::runtime_library("inner", {input("callee.cubin")}),
      jw::runtime_library("idle", {module_of("idle.ptx", ".visible .func idle() { ret; }")})};
}

TEST_CASE("each input is read, compiled, parsed and cut at most once in a link") {
  jw::link_options options(jw::sm(90));
  options.kernels = {"k", "k0", "k1"};
  const jw::linked_image image = must(linker().link(program(), options));
  const char* all = "callee.cubin idle.ptx large.ptx main.cu outer.cu weak.ptx";
  CHECK(inputs_of(image, step::read) == all);
  CHECK(inputs_of(image, step::compile_source) == "main.cu outer.cu");
  CHECK(inputs_of(image, step::parse) == all);
  CHECK(inputs_of(image, step::cut) == "large.ptx");
}

TEST_CASE("a source becomes LTO-IR if it meets some, even from a runtime library") {
  const jw::code_library from_source = jw::runtime_library("math", {input("callee.cu")});
  const jw::code_library from_ltoir = jw::runtime_library("math", {input("callee.ltoir")});
  const jw::linked_image pulls_source = must(linker().link({input("caller.ltoir"), from_source}, jw::sm(90)));
  CHECK(inputs_of(pulls_source, step::compile_source) == "callee.cu");
  CHECK(pulls_source.unchecked().size() == 2);
  const jw::linked_image pulls_ltoir = must(linker().link({input("caller.cu"), from_ltoir}, jw::sm(90)));
  // Its PTX shows that it needs the library.
  CHECK(inputs_of(pulls_ltoir, step::compile_source) == "caller.cu caller.cu");
  CHECK(pulls_ltoir.code() == must(linker().link({input("caller.cu"), input("callee.ltoir")}, jw::sm(90))).code());
  CHECK(!must(linker().link({input("alone.cu"), from_ltoir}, jw::sm(90))).plan().lto);
}

TEST_CASE("a hit parses nothing, and an input that was seen is not read again") {
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 24, 0, "unused", nullptr});
  const jw::any_linker with = linker(values);
  const jw::code_library inputs = program();
  const jw::bytes cold = must(with.link(inputs, jw::sm(90))).code();
  const jw::linked_image hit = must(with.link(program(), jw::sm(90)));
  CHECK(hit.code() == cold);
  for (const step work : {step::compile_source, step::parse, step::cut, step::compile_piece})
    CHECK(inputs_of(hit, work) == "");
  CHECK(inputs_of(must(with.link(inputs, jw::sm(90))), step::read) == "main.cu outer.cu");  // their outputs
}

TEST_CASE("the stages of a link follow each other, and each is timed") {
  const jw::linked_image image = must(linker().link({module_of("m", large_kernels(2))}, jw::sm(90)));
  std::string names;
  std::chrono::nanoseconds end{0};
  for (const jw::timed_step& one : image.plan().steps) {
    if (!one.input.empty()) continue;
    names += cat({to_string(one.step), " "});
    CHECK(one.start == end);
    end += one.duration;
  }
  CHECK(names ==
        "validate read_inputs select_route look_up resolve_symbols split_ptx compile_pieces final_link verify ");
  CHECK(inputs_of(image, step::compile_piece) == "m m");
}

}  // namespace test::link_steps_test
