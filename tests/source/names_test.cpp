// Name expressions, across the sources of a link and across time.
#include "jitweld/utility/serialize.hpp"
#include "tests/support/fixtures.hpp"

namespace test::source_names_test {

const jw::cuda_source fill{"fill.cu",
                           "__device__ int start();\ntemplate <class T> __global__ void fill(T* p) { *p = start(); }"};
const jw::cuda_source start{
    "start.cu", "// For fill.\nnamespace ns { __device__ int seed; }\n__device__ int start() { return ns::seed; }"};

jw::result<jw::linked_image> link_with(const jw::code_library& inputs, std::vector<std::string> names) {
  jw::link_options options(jw::sm(90));
  options.source.name_expressions = std::move(names);
  return linker().link(inputs, options);
}

TEST_CASE("each name expression of a link goes to the source that has it") {
  const jw::cuda_source toolkit{"toolkit.cu", "#include <cub/util_device.cuh>"};
  const jw::linked_image image =
      must(link_with({start, fill, toolkit}, {"fill<int>", "&ns::seed", "cub::detail::EmptyKernel<char>"}));
  CHECK(image.lowered_name("fill<int>") == "_Z4fillIiEvPT_");
  CHECK(image.lowered_name("&ns::seed") == "_ZN2ns4seedE");
  CHECK(contains(kernel_names(image), image.lowered_name("cub::detail::EmptyKernel<char>").value()));
  CHECK(kernel_names(must(link_with({fill, jw::runtime_library("start", {start})}, {"fill<int>"}))) ==
        "_Z4fillIiEvPT_");
}

TEST_CASE("a name that no source has is an error, with NVRTC's reason") {
  expect_error(link_with({start, fill}, {"fill<int>", "fil<int>"}), jw::error_kind::compile_failed,
               {"no source", "'fil<int>'", "undefined"});
  expect_error(link_with({fill, start}, {"fill<real>"}), jw::error_kind::compile_failed,
               {"'fill<real>'", "\"real\" is undefined"});
  expect_error(link_with({start.with_options({{}, {}, {}, {"fill<int>"}, {}}), fill}, {}),
               jw::error_kind::compile_failed, {"\"fill\" is undefined"});
}

// tests/stored/format-2/library.stored is this library.
jw::code_library detailed_library() {
  jw::source_options options;
  options.bundles = {
      jw::header_bundle(std::vector<jw::source_header>{{"seed.h", "consteval int seed() { return 4; }"}})};
  options.standard = jw::language_standard::cpp20;
  options.default_device = true;
  options.fast_math = true;
  options.standard_headers = false;
  const std::string checks = "#include <seed.h>\n#if __has_include(<cstdint>)\n#error ours\n#endif\n";
  return {must(linker().compile(fill.with_options({{}, {}, {}, {"fill<int>", "fill<char>"}, {}}), jw::code_kind::ptx,
                                jw::sm(90)))
              .code(),
          jw::cuda_source{"start.cu", checks + "int start() { return seed(); }"}.with_options(options),
          jw::cuda_source{"ratio.cu", checks + "extern \"C\" __global__ void ratio(float* p) { *p /= p[seed()]; }"}
              .with_options(options)};
}

TEST_CASE("compiled code keeps its names, and a source its options, also when stored") {
  const jw::bytes stored = must(serialize(detailed_library()));
  CHECK(stored.view().find("consteval") == stored.view().rfind("consteval"));
  const jw::bytes released = must(jw::detail::os::read_file("tests/stored/format-2/library.stored"));
  for (const jw::code_library& library :
       {detailed_library(), must(jw::deserialize_library(stored)), must(jw::deserialize_library(released))}) {
    jw::link_options options(jw::sm(90));
    options.kernels = {"fill<char>", "ratio"};
    options.source.name_expressions = {"fill<int>"};
    const jw::linked_image image = must(linker().link(library, options));
    CHECK(kernel_names(image) == "_Z4fillIcEvPT_ ratio");
    CHECK(image.lowered_name("fill<char>") == "_Z4fillIcEvPT_");
    CHECK(!contains(image.code().view(), "__cuda_sm3x_div"));
  }
  CHECK(must(serialize(must(jw::deserialize_library(released)))) == released);
}

TEST_CASE("a library that needs nothing new is stored in the first format") {
  const jw::bytes released = must(jw::detail::os::read_file("tests/stored/format-1/library.stored"));
  CHECK(must(serialize(must(jw::deserialize_library(released)))) == released);
}

}  // namespace test::source_names_test
