// Source that nvcc compiles. tests/cases has more.
#include <map>

#include "tests/support/reference.hpp"

namespace test::source_as_nvcc_test {

using namespace jw::detail;

jw::result<jw::linked_image> link(const std::string& text, const jw::source_options& options = {},
                                  const jw::linker_config& values = config()) {
  return linker(values).link({jw::cuda_source{"k.cu", text}.with_options(options)}, jw::sm(90));
}

std::map<std::string, std::string> probes_in(std::string_view ptx) {
  std::map<std::string, std::string> values;
  for (const std::string_view line : split(ptx, '\n')) {
    if (const std::optional<std::uint64_t> number = leading_number(after(line, "probe_")))
      values[cat({"line ", *number})] = after(line, "= ");
  }
  return values;
}

void expect_probes_agree(const jw::linker_config& values) {
  const jw::cuda_source probes{"probes.cu", input_bytes("probes.cu")};
  auto ours = probes_in(must(linker(values).compile(probes, jw::code_kind::ptx, jw::sm(90))).content().view());
  const auto of_nvcc = probes_in(input_bytes("probes.ptx").view());
  CHECK(of_nvcc.size() > 80);
  for (const auto& probe : of_nvcc) CHECK_MESSAGE(ours[probe.first] == probe.second, probe.first);
}

TEST_CASE("standard types have the layout, and functions the result types, that nvcc gives them") {
  expect_probes_agree(config());
}
TEST_CASE("so they do on the newest release" * needs_other_toolkits()) { expect_probes_agree(newest_config()); }

TEST_CASE("the headers of C compile in every dialect, with no warning") {
  std::string text;
  for (const std::string_view name : split("cuda_runtime.h assert.h float.h limits.h stddef.h stdint.h inttypes.h "
                                           "stdbool.h stdio.h stdlib.h string.h math.h iostream vector",
                                           ' '))
    text += cat({"#include <", name, ">\n"});
  text += R"(__global__ void k(float* p, std::uint64_t* q) {
    *p = std::pow(*p, 2.0f) + INFINITY + FLT_MAX;
    *q = UINT64_C(1) + INT_FAST16_MAX + strlen("a");
  })";
  for (const char* dialect : {"03", "11", "14", "17", "20"}) {
    jw::source_options options;
    options.flags = {cat({"--std=c++", dialect})};
    CHECK(!contains(warnings_of(must(link(text, options))), "k.cu"));
  }
}

TEST_CASE("a source may define for itself what the wrappers bring along") {
  const char* const text = R"(
    #include <cuda_runtime.h>
    #include <cub/warp/warp_reduce.cuh>
    #include <stdlib.h>
    typedef unsigned long long ulong;
    __device__ void cudaGridDependencySynchronize() {}
    __device__ double sqrt(int) { return 0; }
    __global__ void k(ulong* p) { cudaGridDependencySynchronize(); *p = sqrt(INT_MAX); })";
  CHECK(!contains(warnings_of(must(link(text))), "redefinition"));
}

TEST_CASE("templates of std can be specialised") {
  must(link(R"(
    #include <functional>
    #include <iterator>
    #include <type_traits>
    struct fixed { int raw; };
    namespace std {
    template <> struct is_arithmetic<fixed> : true_type {};
    template <> struct common_type<fixed, int> { using type = fixed; };
    template <> struct make_unsigned<fixed> { using type = unsigned; };
    template <> struct hash<fixed> { static constexpr int mark = 1; };
    template <> struct less<fixed> { static constexpr int mark = 2; };
    template <> struct iterator_traits<fixed> { using value_type = int; };
    }
    static_assert(std::is_arithmetic_v<fixed> && std::is_same_v<std::common_type_t<const fixed&, int>, fixed>);
    static_assert(std::is_same_v<std::make_unsigned_t<fixed>, unsigned> && std::less<fixed>::mark == 2);
    __global__ void k() {})"));
}

void expect_thrust_compiles(const jw::linker_config& values) {
  const jw::linked_image image = must(link(R"(
    #include <thrust/binary_search.h>
    #include <thrust/execution_policy.h>
    #include <thrust/random.h>
    #include <thrust/scan.h>
    #include <thrust/sort.h>
    #include <cub/warp/warp_reduce.cuh>
    extern "C" __global__ void k(int* p, int n) {
      thrust::sort(thrust::seq, p, p + n);
      thrust::inclusive_scan(thrust::device, p, p + n, p);
      thrust::minstd_rand engine(n);
      *p = *thrust::lower_bound(thrust::seq, p, p + n, thrust::uniform_int_distribution<int>(0, 9)(engine));
    })",
                                           {}, values));
  CHECK(kernel_names(image) == "k");
}

TEST_CASE("Thrust's algorithms compile for one thread") { expect_thrust_compiles(config()); }
TEST_CASE("also on the newest release" * needs_other_toolkits()) { expect_thrust_compiles(newest_config()); }

TEST_CASE("the host's C library loses to the standard headers, and they to a user's own") {
  const scratch folder;
  for (const char* name : {"usr/features.h", "usr/stdio.h", "usr/math.h", "usr/stdint.h"})
    folder.write(name, "#error host");
  folder.write("own/stdint.h", "#define OWN 1");
  const jw::linker_config values = with_memory_cache();
  jw::source_options options;
  options.flags = {"-I" + folder.path("usr"), "-I", folder.path("own")};
  for (const char* name : {"first", "edited"}) {
    folder.write("usr/library.h", cat({"#include <math.h>\n#include <stdint.h>\n#define NAME ", name}));
    const char* const text = "#include <library.h>\nextern \"C\" __global__ void NAME(float* p) { *p = M_PI * OWN; }";
    CHECK(kernel_names(must(link(text, options, values))) == name);
  }
}

TEST_CASE("an error names int64_t, and the remedy for a template that nothing instantiates") {
  const jw::cuda_source library{"library.cu", "__device__ long next(long x) { return x + 1; }"};
  const jw::cuda_source user{"user.cu",
                             "#include <cstdint>\n__device__ int64_t next(int64_t);\n"
                             "__global__ void k(int64_t* p) { *p = next(*p); }"};
  expect_error(linker().link({user, library}, jw::sm(90)), jw::error_kind::undefined_symbol, {"int64_t", "long long"});

  jw::link_options options(jw::sm(90));
  options.kernels = {"add<3>"};
  const jw::cuda_source add{"add.cu", "template <int N> __global__ void add(int* p) { *p += N; }"};
  expect_error(linker().link({add}, options), jw::error_kind::unknown_kernel, {"add<3>", "--name-expression"});
  options.source.name_expressions = {"add<3>"};
  CHECK(must(linker().link({add}, options)).kernels().size() == 1);
}

}  // namespace test::source_as_nvcc_test
