// C++ names, and the checks of a launch.
#include "tests/run/fake_gpu.hpp"

namespace eng {
enum class mode : unsigned char { fast = 2 };
template <class T>
struct box {};
}  // namespace eng

namespace test::run_names_test {

const char* const prebuilt = R"(
namespace eng {
enum class mode : unsigned char { fast = 2 };
template <class T> struct box {};
__device__ int bias;
template <class T, unsigned N> __global__ void scale(T*, int) {}
template __global__ void scale<int, 1>(int*, int);
template __global__ void scale<unsigned long, 3>(unsigned long*, int);
template <class T, mode M, long L> __global__ void typed() {}
template __global__ void typed<box<const char*>, mode::fast, -4>();
}
__global__ void twin(int) {}
__global__ void twin(float*) {}
struct large { char bytes[5000]; };
__global__ void wide(char, large, double) {})";

jw::loaded_module load_prebuilt(const fake_gpu& gpu, jw::output_kind output = jw::output_kind::cubin) {
  jw::link_options options(jw::sm(90));
  options.output = output;
  return must(jw::load(must(linker().link({jw::cuda_source{prebuilt}}, options)), gpu.config().toolchain));
}

TEST_CASE("kernels and variables are found by their C++ names, however those are spelt") {
  const fake_gpu gpu;
  const jw::loaded_module module = load_prebuilt(gpu);
  const auto symbol = [&module](const std::string& name) { return must(module.kernel(name)).info().name; };
  for (const char* name :
       {"eng::scale<int, 1u>", "::eng :: scale< signed int,1 >", "&eng::scale<int, 1>", "eng::scale<int,1>(int *,int)"})
    CHECK(symbol(name) == "_ZN3eng5scaleIiLj1EEEvPT_i");
  CHECK(symbol(jw::instantiate("eng::scale", jw::type<unsigned long>, 3U)) == "_ZN3eng5scaleImLj3EEEvPT_i");
  expect_words(symbol(jw::instantiate("eng::typed", jw::type<eng::box<const char*>>, eng::mode::fast, -4L)), {"typed"});
  CHECK(symbol("twin(float*)") == "_Z4twinPf");
  CHECK(must(module.global("eng::bias")).size == 4);

  expect_error(module.kernel("twin"), jw::error_kind::unknown_kernel, {"several", "'twin(int)'", "'twin(float*)'"});
  expect_error(module.function("twin"), jw::error_kind::unknown_kernel, {"several"});
  expect_error(module.kernel("scale<int, 2>"), jw::error_kind::unknown_kernel,
               {"no kernel", "it has: 'eng::scale<int, 1u>"});
  expect_error(module.kernel("eng::typed<eng::box<char* const>, 2, -4>"), jw::error_kind::unknown_kernel);
  expect_error(module.global("bias"), jw::error_kind::undefined_symbol, {"'eng::bias'"});
  expect_error(module.read<double>("eng::bias"), jw::error_kind::prototype_mismatch, {"has 4 bytes", "has 8"});
  expect_error(module.write("eng::bias", 'x'), jw::error_kind::prototype_mismatch);
}

TEST_CASE("nvcc's names for static things are found too") {
  using jw::detail::source_name_of;
  CHECK(source_name_of("__nv_static_30__b7ac2868_4_w_cu_f5a6b8f9_5828_own") == "own");
  CHECK(source_name_of("_ZN29_INTERNAL_00000000_5_u1_cu_c13eng3ownE") == "eng::own");
  CHECK(source_name_of("_ZN12_GLOBAL__N_11kEi") == "k(int)");
}

TEST_CASE("instantiate writes what NVRTC takes") {
  CHECK(jw::instantiate("scale", jw::type<float>, 3, true, "my_op") == "scale<float, 3, true, my_op>");
  jw::source_options names;
  names.name_expressions = {jw::instantiate("k", jw::type<const unsigned short*>, 'a', UINT64_MAX)};
  const jw::cuda_source source{"template <class T, auto A, auto B> __global__ void k() {}"};
  CHECK(kernel_names(must(linker().link({source.with_options(names)}, jw::sm(90)))).rfind("_Z1kIPKtL", 0) == 0);
}

TEST_CASE("a launch checks its arguments against the code, and names the one that is wrong") {
  const fake_gpu gpu;
  for (const jw::output_kind output : {jw::output_kind::cubin, jw::output_kind::ptx}) {
    const jw::loaded_module module = load_prebuilt(gpu, output);
    const jw::loaded_kernel scale = must(module.kernel("eng::scale<int, 1>"));
    must(jw::launch(scale, {{2, 3}, {64}}, &gpu, 5));
    expect_error(jw::launch(scale, {1, 1}, &gpu), jw::error_kind::prototype_mismatch,
                 {"eng::scale<int", "takes 2", "gives 1"});
    expect_error(jw::launch(scale, {1, 1}, &gpu, 5L), jw::error_kind::prototype_mismatch,
                 {"argument 2", "4 bytes", "gives 8"});
    must(jw::launch(must(module.kernel("wide")), {1, 1}, 'x', std::array<char, 5000>{}, 1.0));
    expect_error(jw::launch(must(module.kernel("wide")), {1, 1}, 'x', 0, 1.0), jw::error_kind::prototype_mismatch,
                 {"5000 bytes"});
    for (const long blocks : {0L, -1L, 1L << 32})
      expect_error(jw::launch(scale, {blocks, 1}, &gpu, 5), jw::error_kind::launch_failed, {"each dimension"});
  }
}

TEST_CASE("a launch opts in to more than 48 KB of shared memory, and never lowers the limit") {
  const fake_gpu gpu;
  const jw::loaded_module module = load_prebuilt(gpu);
  for (const auto& [size, limit] : {std::pair(48U << 10, 0), {100U << 10, 100 << 10}, {60U << 10, 100 << 10}}) {
    must(jw::launch(must(module.kernel("twin(int)")), {1, 1, size}, 0));
    CHECK(gpu.shared_limit == limit);
  }
}

}  // namespace test::run_names_test
