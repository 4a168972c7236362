// The headers that a source gets: the standard ones, the toolkit's, and the user's own.
#include "jitweld/utility/survey.hpp"
#include "tests/support/reference.hpp"

namespace test::source_headers_test {

namespace os = jw::detail::os;

constexpr int standard_header_count = 21;

jw::result<jw::linked_image> link_source(const jw::cuda_source& source, const jw::source_options& options = {},
                                         const jw::linker_config& values = config()) {
  return linker(values).link({source.with_options(options)}, jw::sm(90));
}

TEST_CASE("each standard header is enough for its kernel, and draws no warning") {
  for (int i = 0; i < standard_header_count; ++i) {
    CAPTURE(i);
    const jw::linked_image image =
        must(link_source({"all.cu", input_bytes("standard_headers.cu")}, {{}, {cat({"ONLY=", i})}, {}, {}, {}}));
    CHECK(image.kernels().size() == 1);
    CHECK(!contains(warnings_of(image), "#"));
  }
}

TEST_CASE("the standard headers work together and beside CUB, on the newest release too" * needs_other_toolkits()) {
  const jw::cuda_source all{"all.cu",
                            cat({input_bytes("standard_headers.cu").view(), "#include <cub/block/block_scan.cuh>"})};
  jw::source_options newer;
  newer.standard = jw::language_standard::cpp20;
  CHECK(must(link_source(all, newer)).kernels().size() >= standard_header_count);
  CHECK(must(link_source(all, {}, newest_config())).kernels().size() >= standard_header_count);
}

TEST_CASE("a user's header of a standard name wins, wherever it is, and the option turns ours off") {
  const scratch folder;
  const std::string text = "extern \"C\" __global__ void NAME() {}";
  const jw::cuda_source source{folder.path("k.cu"), "#include <stdint.h>\n" + text};
  CHECK(kernel_names(must(link_source(source))) == "NAME");
  CHECK(kernel_names(must(link_source(source, {{}, {}, {{"stdint.h", "#define NAME given"}}, {}, {}}))) == "given");
  folder.write("own/stdint.h", "#define NAME own");
  CHECK(kernel_names(must(link_source(source, {{folder.path("own")}, {}, {}, {}, {}}))) == "own");
  CHECK(kernel_names(must(link_source(source, {{}, {}, {}, {}, {"-I", folder.path("own")}}))) == "own");
  folder.write("math.h", "#include <math.h>\nstatic_assert(M_PI > 3);\n#define NAME beside");
  CHECK(kernel_names(must(link_source({folder.path("k.cu"), "#include \"math.h\"\n" + text}))) == "beside");

  jw::source_options without;
  without.standard_headers = false;
  expect_error(link_source(source, without), jw::error_kind::compile_failed, {"k.cu:1", "stdint.h"});
}

TEST_CASE("line information does not depend on where the standard headers were written") {
  jw::link_options options(jw::sm(90));
  options.line_info = true;
  const jw::cuda_source source{"k.cu", "#include <cmath>\n__global__ void k(double* p, int n) { *p = std::sqrt(n); }"};
  const auto ptx = [&] {
    return must(linker(config_under(toolkit_root())).compile(source, jw::code_kind::ptx, options)).content();
  };
  const jw::bytes first = ptx();
  expect_words(first.view(), {"\"/jitweld/"});
  CHECK(first == ptx());
}

TEST_CASE("the typed options give the code of NVRTC's flags, and a source's own standard wins") {
  const std::string text =
      "float third(float x) { return x / 3; }\n__global__ void k(float* p) { *p = third(*p) + __cplusplus; }";
  jw::link_options options(jw::sm(90));
  options.source.standard = jw::language_standard::cpp14;
  options.source.fast_math = true;
  jw::source_options own;
  own.standard = jw::language_standard::cpp20;
  own.default_device = true;
  const jw::bytes flagged =
      direct_nvrtc(text, jw::code_kind::cubin, {"-arch=sm_90", "-std=c++20", "-use_fast_math", "-default-device"});
  expect_same_meaning(must(linker().link({jw::cuda_source{text}.with_options(own)}, options)).code(), flagged);
  expect_error(linker().link({jw::cuda_source{text}}, options), jw::error_kind::compile_failed, {"host function"});

  const scratch folder;
  folder.write("k.cu", text);
  REQUIRE(run_cli({"link", "--no-cache", "--toolkit", toolkit_root(), "--arch=sm_90", "--std=c++20", "--fast-math",
                   "--default-device", "-o", "k.cubin", "k.cu"},
                  folder.path())
              .status == 0);
  expect_same_meaning(must(os::read_file(folder.path("k.cubin"))), flagged);
  CHECK(run_cli({"link", "--std=c++18", "k.cu"}, folder.path()).status == 2);
}

TEST_CASE("a header may have a byte order mark or be UTF-16, and still finds the files beside it") {
  const scratch folder;
  folder.write("inc/sub/marked.h", "\xEF\xBB\xBF#pragma once\r\n#include \"wide.h\"\r\nstruct once {};\r\n");
  std::string wide = "\xFF\xFE";
  for (const char letter : std::string("#include \"plain.h\"\n")) wide += {letter, '\0'};
  folder.write("inc/sub/wide.h", wide);
  folder.write("inc/sub/plain.h", "#include \"marked.h\"\n#define NAME found");
  const jw::cuda_source source{"k.cu", "#include <sub/marked.h>\nextern \"C\" __global__ void NAME() {}"};
  CHECK(kernel_names(must(link_source(source, {{folder.path("inc")}, {}, {}, {}, {}}))) == "found");

  // NVRTC knows a header in memory by its spelling alone.
  folder.write("inc/wide.h", "");
  expect_error(
      link_source({"k.cu", "#include <wide.h>\n#include <sub/marked.h>"}, {{folder.path("inc")}, {}, {}, {}, {}}),
      jw::error_kind::compile_failed, {"sub/wide.h", "UTF-8"});
}

// The libraries of the test toolkit, as files of their own in `folder`.
struct layout : scratch {
  std::string libraries = os::directory_of(os::real_path(toolkit_root() + "/lib/libnvrtc.so.13"));
  std::string headers = os::real_path(libraries + "/../include");
  jw::cuda_source half{"half.cu",
                       "#include <cuda_fp16.h>\n#include <cstdint>\n__global__ void k(__half* p) { *p = 1; }"};

  void put_nvrtc(const std::string& folder) const {
    for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.2"})
      write(folder + name, must(os::read_file(libraries + name)).view());
  }

  ran jitweld(std::vector<std::string> words, const std::vector<std::string>& roots) const {
    write("half.cu", half.content().view());
    for (const std::string& root : roots) jw::detail::append(words, {"--toolkit", path(root)});
    jw::detail::append(words, {"--no-cache", "--arch=sm_90"});
    return run_cli(words, path());
  }
  int link(const std::vector<std::string>& roots) const { return jitweld({"link", "half.cu"}, roots).status; }
};

TEST_CASE_FIXTURE(layout, "the toolkit's headers are those of NVRTC's release, in any layout") {
  put_nvrtc("site/nvidia/cu13/lib");
  write("site/nvidia/cuda_runtime/include/cuda_fp16.h", "#error of CUDA 12");
  write("site/nvidia/cuda_cccl/include/cuda/std/cstdint", "#error of CUDA 12");
  const ran without = jitweld({"link", "half.cu"}, {"site"});
  CHECK(without.status == 1);
  expect_words(without.err,
               {"cuda_fp16.h", "CUDA 13.2", "nvidia-cuda-runtime and nvidia-cuda-cccl", "cuda-cudart-dev"});
  expect_words(jitweld({"doctor"}, {"site"}).out, {"nvidia-cuda-runtime"});

  write("older/include/cuda_runtime_api.h", "#define CUDART_VERSION  13000");
  write("older/include/cuda_fp16.h", "#error of CUDA 13.0");
  link_to("second/include", headers);
  CHECK(link({"older", "site", "second"}) == 0);

  for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.2"})
    link_to(cat({"view/lib", name}), path("site/nvidia/cu13/lib") + name);
  link_to("view/include", headers);
  CHECK(link({"view"}) == 0);

  link_to("site/nvidia/cu13/include", headers);
  CHECK(link({"site"}) == 0);
  expect_words(jitweld({"doctor"}, {"site"}).out, {"headers in " + headers});
}

TEST_CASE_FIXTURE(layout, "with no other, NVRTC's bundled headers serve" * needs_other_toolkits()) {
  libraries = other_toolkit("wheels-13.5/nvidia/cu13/lib");
  for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.5"})
    write(cat({"bare/lib", name}), must(os::read_file(libraries + name)).view());
  jw::linker_config values = config_under(path("bare"));
  must(linker(values).compile(half, jw::code_kind::ptx, jw::sm(90)));
  for (const std::uint64_t hits : {0U, 1U}) {
    values = config_under(path("bare"));
    values.cache = jw::cache({1 << 20, 1 << 24, path("cache"), nullptr});
    must(linker(values).compile(half, jw::code_kind::ptx, jw::sm(90)));
    CHECK(values.cache.counters().store_hits == hits);
  }
}

}  // namespace test::source_headers_test
