// Name expressions that are compiled in batches, and cached by name, get the code of one compile.
#include "tests/support/reference.hpp"

namespace test::source_dealing_test {

using name_list = std::vector<std::string>;

name_list names_of(std::string_view kernel, int first, int count) {
  name_list names;
  for (int i = first; i < first + count; ++i) names.push_back(cat({kernel, "<", i, ">"}));
  return names;
}

// Variables of every kind lie before, between and after unused ones that each instance brings.
const std::string with_variables = R"(
  __device__ int before = 1;
  template <int N> struct traits { static constexpr int twice = 2 * N; };
  static __device__ int between;
  template <int N> struct more { static constexpr long thrice = 3 * N; };
  namespace { __device__ int after; }
  __constant__ int factors[4];
  __device__ int& counter() { static int count = 5; return count; }
  extern "C" __global__ void plain(int* p) { *p = before + after; }
  template <int N> __global__ void k(int* p) {
    __shared__ int tile[N + 1];
    tile[threadIdx.x] = p[N];
    __syncthreads();
    between += tile[*p] * factors[N % 4] + traits<N>::twice + more<N % 5>::thrice;
    after = counter()++;
  })";

struct fixture {
  jw::linker_config values = config_of(tools_with_worker());

  jw::result<jw::linked_image> try_link(const std::string& text, const name_list& names, unsigned jobs,
                                        jw::arch target = jw::sm(90)) {
    values.scheduler = jw::scheduler(jobs);
    jw::link_options options(target);
    options.source.name_expressions = names;
    return linker(values).link({jw::cuda_source{"k.cu", text}}, options);
  }

  // Also checks it against NVRTC's own cubin, and against one job with no cache.
  std::string link(const std::string& text, const name_list& names, jw::arch target = jw::sm(90)) {
    const jw::linked_image image = must(try_link(text, names, 4, target));
    fixture alone{{values.toolchain, jw::cache::none(), {}, nullptr}};
    CHECK(image.code() == must(alone.try_link(text, names, 1, target)).code());

    jw::link_options options(target);
    options.source.name_expressions = names;
    options.codegen = jw::codegen_mode::whole_program;
    const jw::linked_image one_compile = must(linker(alone.values).link({jw::cuda_source{"k.cu", text}}, options));
    CHECK(one_compile.plan().route == "nvrtc");
    expect_same_meaning(image.code(), one_compile.code());
    for (const std::string& name : names) CHECK(image.lowered_name(name) == one_compile.lowered_name(name));
    return image.plan().explain();
  }
};

TEST_CASE_FIXTURE(fixture, "batches give the code of one compile, on each family of targets") {
  name_list names = names_of("k", 0, 16);
  jw::detail::append(names, {"k< 3>", "&before", "plain"});
  for (const int target : {75, 80, 90, 100, 120})
    expect_words(link(with_variables, names, jw::sm(target)),
                 {"19 of its 19 name expressions were compiled, in 4 batches"});
}

TEST_CASE_FIXTURE(fixture, "and on the newest release" * needs_other_toolkits()) {
  jw::toolchain_options tools = tools_with_worker();
  tools.roots = {other_toolkit("wheels-13.5")};
  values = config_of(tools);
  expect_words(link(with_variables, names_of("k", 0, 16)), {"in 4 batches"});
}

TEST_CASE_FIXTURE(fixture, "and for kernels of CUB") {
  const char* const text = R"(
    #include <cub/block/block_scan.cuh>
    __device__ int total;
    template <int N> __global__ void k(int* p) {
      using block = cub::BlockScan<int, 32 * N>;
      __shared__ typename block::TempStorage storage;
      block(storage).InclusiveSum(p[threadIdx.x], p[threadIdx.x], total);
    })";
  expect_words(link(text, names_of("k", 1, 4)), {"in 4 batches"});
}

TEST_CASE_FIXTURE(fixture, "one more name costs only its own compile, and an edit costs them all") {
  values = with_memory_cache(values);
  CHECK(!contains(link(with_variables, names_of("k", 0, 3)), "batch"));
  expect_words(link(with_variables, names_of("k", 0, 4)), {"1 of its 4 name expressions were compiled, in 1 batch"});
  expect_words(link(with_variables, names_of("k", 0, 6)), {"2 of its 6"});
  // The first batch has brought the variables of a name that is not wanted now.
  expect_words(link(with_variables, names_of("k", 1, 5)), {"2 of its 5"});
  CHECK(!contains(link(with_variables + "// edited", names_of("k", 0, 6)), "of its 6"));
}

TEST_CASE_FIXTURE(fixture, "names that depend on each other get one compile") {
  const char* const kernel = "template <int N> __global__ void k(int* p) { *p = helper<N>(p); }";
  for (const char* helper : {
           "template <int N> __device__ int each; template <int N> __device__ int helper(int*) { return ++each<N / 2>; "
           "}",
           "template <int N> __device__ int helper(int*) { if (N == 3) printf(\"three\"); return N; }",
           "template <int N> __device__ __noinline__ int helper(int* p) { return p[N]; }",
           "template <int N> __device__ int helper(int*) { int unused = N; return N % 2 ? 1 / (N - 3) : 0; }",
           "__device__ int* tile() { __shared__ int all[8]; return all; }"
           "template <int N> __device__ int helper(int* p) { return N > 1 ? 0 : tile()[*p]++; }",
       }) {
    INFO(std::string(helper));
    expect_words(link(cat({helper, "\n", kernel}), names_of("k", 0, 16)), {"get one compile"});
  }
}

TEST_CASE_FIXTURE(fixture, "a faulty name gets the error of one compile") {
  name_list names = names_of("k", 0, 16);
  jw::detail::append(names, {"k<int>", "absent<1>"});
  const jw::result<jw::linked_image> dealt = try_link(with_variables, names, 4);
  expect_error(dealt, jw::error_kind::compile_failed);
  CHECK(dealt.error().log() == try_link(with_variables, names, 1).error().log());
}

TEST_CASE("a header that pastes does not send every name to every source") {
  jw::link_options options(jw::sm(90));
  options.source.headers = {{"h.h", "#define PASTE(a, b) a##b"}};
  jw::code_library::builder sources;
  for (int i = 0; i < 4; ++i) {
    const std::string name = i == 0 ? "PASTE(pas, ted)" : cat({"k", i});
    sources.add(jw::cuda_source{cat({i, ".cu"}),
                                cat({"#include \"h.h\"\ntemplate <class T> __global__ void ", name, "(T*) {}"})});
    options.source.name_expressions.push_back(i == 0 ? "pasted<int>" : name + "<int>");
  }
  const jw::linked_image image = must(linker().link(sources.build(), options));
  CHECK(image.kernels().size() == 4);
  CHECK(count_steps(image, jw::link_step::compile_source) == 4);
}

}  // namespace test::source_dealing_test
