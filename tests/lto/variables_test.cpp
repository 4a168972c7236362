// Groups leave every variable with one instance.
#include "jitweld/detail/code/lto/merge.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "tests/lto/fixture.hpp"

namespace test::lto_variables_test {

using namespace jw::detail;

std::string four_kernels(std::string_view body) {
  std::string kernels;
  for (const char* name : {"a", "b", "c", "d"}) kernels += large_kernel(name, body);
  return kernels;
}

// The variable under test starts with this text.
std::size_t instances_in(const jw::bytes& cubin) {
  std::size_t count = 0;
  for (std::string_view rest = cubin.view(); contains(rest, "MARKER!"); rest = after(rest, "MARKER!")) ++count;
  return count;
}

jw::linked_image with_one_instance(const std::vector<jw::linkable_code>& inputs) {
  const jw::linked_image image = must(linker().link(inputs, jw::sm(90)));
  CHECK(instances_in(image.code()) == 1);
  return image;
}

bool is_grouped(const jw::linked_image& image) { return image.plan().lto_groups != 0; }

TEST_CASE("a static variable has one instance, whatever namesakes other inputs have") {
  const jw::linkable_code users =
      ltoir_of("users", "static __device__ char buf[64] = \"MARKER!\";\n" + four_kernels("*p = buf[*p]++;"));
  const std::string shared =
      "static __shared__ int buf[64];\n" + large_kernel("other", "buf[*p] = 1; __syncthreads(); *p = buf[p[1]];");
  const std::string function =
      "static __device__ int buf(int x) { return x + 1; }\n" + large_kernel("other", "*p = buf(*p);");
  const std::string constant = "static __constant__ int buf[4] = {1, 2};\n" + large_kernel("other", "*p = buf[*p];");
  const std::string unused = "static __device__ char buf[64] = \"unused\";\n" + large_kernel("other", "");
  for (const std::string& text : {shared, function, constant, unused}) {
    const jw::linkable_code other = ltoir_of("other", text);
    with_one_instance({other, users});
    with_one_instance({users, other});
  }
}

TEST_CASE("a temporary that a reference is bound to has one instance") {
  const std::string state = "struct state { char mark[8]; int count; };\n";
  with_one_instance(
      {ltoir_of("m", state + "__device__ state&& s = state{\"MARKER!\", 7};\n" + four_kernels("*p = s.count++;"))});
  with_one_instance({ltoir_of("m", "struct text { char mark[8]; }; static __device__ text&& s = text{\"MARKER!\"};\n" +
                                       four_kernels("*p = s.mark[*p]++;"))});
}

TEST_CASE("a variable of inline PTX has one instance") {
  const std::string ticket =
      "__device__ __noinline__ long ticket() { long r; asm volatile(\"{ .global .u64 counter = 0x2152454b52414d; "
      "atom.global.add.u64 %0, [counter], 1; }\" : \"=l\"(r)); return r; }\n";
  with_one_instance({ltoir_of("m", ticket + four_kernels("*p = ticket();"))});
}

TEST_CASE("strings, tables and the names that assert passes do not stand in the way of groups") {
  const std::string checked =
      "__device__ int checked(int x) { assert(x > 0); printf(\"%d\", x); return sin(double(x)); }\n";
  const jw::linked_image image =
      must(linker().link({ltoir_of("m", checked + four_kernels("*p = checked(*p);"))}, jw::sm(90)));
  CHECK(is_grouped(image));
  CHECK(count_steps(image, jw::link_step::optimise) == 4);
}

TEST_CASE("kernels that alias dynamic arrays of different alignments get the code of one link") {
  const std::string arrays =
      "extern __shared__ __align__(1024) int tiles[]; extern __shared__ __align__(16) int plain[]; extern __shared__ "
      "__align__(128) int wide[];\n";
  const std::vector<jw::linkable_code> inputs{ltoir_of(
      "m",
      arrays + large_kernel("first", "tiles[*p] = 1;") +
          four_kernels("__shared__ volatile int flag; flag = 1; plain[*p] = 42; __syncthreads(); *p = wide[p[1]];"))};
  const jw::linked_image image = must(linker().link(inputs, jw::sm(90)));
  CHECK(!is_grouped(image));
  expect_same_meaning(image.code(), direct_link(inputs, {"-arch=sm_90", "-lto"}));
}

TEST_CASE("the merge refuses a variable that it cannot account for") {
  const auto parse = [](std::string_view body) { return must(ptx_parser::parse("m", ptx_text(body))); };
  const auto merge = [&parse](std::string_view kept, const std::string& own, const std::string& name,
                              const std::map<std::string, variable_census>& census) {
    const ptx_module group = parse(own + kernel_text("k", 1, "mov.u64 %p, " + name + ";"));
    return lto_merger::merge({{{{"k"}, {0}}}, census, {}}, parse(kept), {&group});
  };
  constexpr jw::error_kind refused = jw::error_kind::link_failed;
  must(merge(".global .u32 v = 1;", ".global .u32 v = 1;", "v", {}));
  must(merge("", ".global .u32 v;", "v", {{"v", {0, {0}}}}));
  expect_error(merge("", ".global .u32 v;", "v", {}), refused, {"'v'", "accounted"});
  expect_error(merge("", ".global .u32 v;", "v", {{"v", {0, {1}}}}), refused, {"'v'", "accounted"});
  expect_error(merge(".global .u32 v;", ".global .u32 v$2;", "v$2", {}), refused, {"'v'", "not the same"});
  expect_error(merge(".global .u32 v = 1;", ".global .u32 v = 2;", "v", {}), refused, {"'v'", "not the same"});
  expect_error(merge(".global .u32 v;\n.global .u32 v$2;", ".global .u32 v;", "v", {}), refused,
               {"'v'", "not the same"});
}

}  // namespace test::lto_variables_test
