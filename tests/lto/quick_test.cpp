// The quick first tier.
#include "jitweld/utility/serialize.hpp"
#include "tests/lto/fixture.hpp"

namespace test::lto_quick_test {

jw::link_options quick() {
  jw::link_options options(jw::sm(90));
  options.quick = true;
  return options;
}

jw::linkable_code skeleton() {
  return ltoir_of("skeleton", R"(__device__ int op(const volatile int*);
    extern "C" __global__ void __launch_bounds__(1024, 2) k(int* p) { *p = op(p); })");
}

jw::cuda_source op(const std::string& body) {
  return {"op.cu", "__device__ int op(const volatile int* p) { " + body + " }"};
}

TEST_CASE("a quick link compiles the prebuilt kernel once, and says that it is quick") {
  const jw::any_linker with = linker(with_memory_cache());
  const jw::linked_image first = must(with.link({skeleton(), op("return *p;")}, quick()));
  CHECK(count_steps(first, jw::link_step::optimise) == 1);
  const jw::linked_image second = must(with.link({skeleton(), op("return -*p;")}, quick()));
  CHECK(count_steps(second, jw::link_step::optimise) + count_steps(second, jw::link_step::compile_piece) == 0);
  CHECK(second.is_quick());
  CHECK(!second.plan().lto);
  CHECK(warnings_of(second) == "");
  CHECK(second.unchecked() == std::vector<std::string>{"skeleton"});
  CHECK(must(jw::deserialize_image(must(serialize(second)))).is_quick());

  const jw::linked_image full = must(with.link({skeleton(), op("return -*p;")}, jw::sm(90)));
  CHECK(!full.is_quick());
  CHECK(full.code() != second.code());
  CHECK(!must(jw::deserialize_image(must(serialize(full)))).is_quick());
}

TEST_CASE("where the registers do not fit, a quick link is done in full") {
  const std::string wide = R"(int v[48], x = 0;
    _Pragma("unroll") for (int i = 0; i < 48; ++i) v[i] = p[i];
    _Pragma("unroll") for (int i = 47; i >= 0; --i) x = x * 3 + v[i] + p[0];
    return x;)";
  const jw::cuda_source own_caller{"own.cu", "__device__ __noinline__ int op(const volatile int* p) {" + wide + R"(}
    __global__ void __launch_bounds__(1024, 2) own(int* p) { *p = op(p); })"};
  for (const jw::cuda_source& source : {op(wide), own_caller}) {
    INFO(source.name());
    const jw::linked_image image = must(linker().link({skeleton(), source}, quick()));
    CHECK(!image.is_quick());
    CHECK(image.plan().lto);
    CHECK(image.plan().retries.back() == jw::retry_cause::quick_failed);
    expect_words(notes_of(image), {"regcount"});
  }
}

TEST_CASE("a quick link keeps one instance of an inline function's static variable") {
  const std::string cell = "inline __device__ int& cell() { static int value; return value; }\n";
  const jw::linked_image image =
      must(linker().link({ltoir_of("a", cell + "__global__ void a(int* p) { cell() = *p; }"),
                          ltoir_of("b", cell + "__global__ void b(int* p) { *p = cell(); }")},
                         quick()));
  CHECK(image.is_quick());
  CHECK(meaning_of(image.code()).count("variable _ZZ4cellvE5value") == 1);
}

TEST_CASE("quick has no effect without LTO-IR, and says so") {
  const jw::linked_image image = must(linker().link({input("caller.ptx"), input("callee.cu")}, quick()));
  CHECK(!image.is_quick());
  expect_words(warnings_of(image), {"no effect"});
}

TEST_CASE("an image of format 2 opens whole") {
  const jw::linked_image image =
      must(jw::deserialize_image(must(jw::detail::os::read_file("tests/stored/format-2/image.stored"))));
  CHECK(image.is_quick());
  CHECK(kernel_names(image) == "fill");
}

}  // namespace test::lto_quick_test
