// A source hands on to ptxas all that NVRTC would.
#include "tests/support/cubin_facts.hpp"
#include "tests/support/reference.hpp"

namespace test::exact_source_flags_test {

// ptxas fuses a multiply and an add of half precision unless it is told not to.
std::string half_arithmetic(std::string_view name) {
  return cat({"extern \"C\" __global__ void ", name, "(unsigned short* p) { asm(\"/*", std::string(large, ' '),
              "*/ { .reg .f16 t; mul.f16 t, %1, %2; add.f16 %0, t, %3; }\" : \"=h\"(p[3]) : \"h\"(p[0]), \"h\"(p[1]), "
              "\"h\"(p[2])); }\n"});
}

const std::string with_stack =
    "extern \"C\" __global__ void b(float* p) { volatile float a[9]; a[int(*p)] = sinf(p[1]) / p[2]; *p = a[2]; }\n";

std::string code_of(const jw::bytes& cubin, const std::string& kernel) {
  return *cubin_facts(cubin.view()).values.at({"code", kernel}).begin();
}

jw::cuda_source with_flags(const jw::cuda_source& source, std::vector<std::string> flags) {
  jw::source_options options;
  options.flags = std::move(flags);
  return source.with_options(options);
}

TEST_CASE("a lone source gets exactly NVRTC's code under each of its flags") {
  const jw::cuda_source source{"m.cu", half_arithmetic("a") + with_stack};
  const std::vector<std::vector<std::string>> all{{},
                                                  {"--fmad=false"},
                                                  {"-fmad=false"},
                                                  {"--fmad=false", "--fmad=true"},
                                                  {"--use_fast_math"},
                                                  {"-Ofc=mid"},
                                                  {"--Ofast-compile=min"},
                                                  {"--device-stack-protector=true"},
                                                  {"-lineinfo"},
                                                  {"-w"},
                                                  {"--split-compile=2"},
                                                  {"--extra-device-vectorization"},
                                                  {"--no-lineinfo-inlined-at"}};
  for (std::vector<std::string> flags : all) {
    INFO(jw::detail::join(flags));
    const jw::linked_image image = must(linker().link({with_flags(source, flags)}, jw::sm(90)));
    flags.emplace_back("-arch=sm_90");
    expect_same_sections(image.code(), direct_nvrtc(source, jw::code_kind::cubin, flags));
  }
}

TEST_CASE("a source for the debugger gets NVRTC's code, though it goes through PTX") {
  const jw::cuda_source source{"m.cu", half_arithmetic("a") + with_stack};
  jw::link_options options(jw::sm(90));
  options.debug = true;
  const jw::linked_image through_ptx = must(linker().link({source}, options));
  options.codegen = jw::codegen_mode::whole_program;
  const jw::linked_image direct = must(linker().link({source}, options));
  REQUIRE(through_ptx.plan().route != "nvrtc");
  REQUIRE(direct.plan().route == "nvrtc");
  for (const char* kernel : {"a", "b"}) CHECK(code_of(through_ptx.code(), kernel) == code_of(direct.code(), kernel));
}

struct two_sources {
  const jw::cuda_source first{"a.cu", half_arithmetic("a")};
  const jw::cuda_source second{"c.cu", half_arithmetic("c")};
  const std::string fused = nvrtc_code("--fmad=true");
  const std::string apart = nvrtc_code("--fmad=false");

  std::string nvrtc_code(const char* flag) const {
    const jw::bytes unit = direct_nvrtc(first, jw::code_kind::cubin, {"-arch=sm_90", "-rdc=true", flag});
    return code_of(direct_link({jw::cubin{unit}}, {"-arch=sm_90"}), "a");
  }
};

TEST_CASE_FIXTURE(two_sources, "the option fma reaches the ptxas of every source, on every route") {
  REQUIRE(fused != apart);
  jw::link_options options(jw::sm(90));
  options.fma = false;
  for (const char* route : {"default", "nvjitlink", "staged<ptxas, nvlink>", "staged<ptxcompiler, nvjitlink>"}) {
    const jw::bytes cubin = must(linker_for(route).link({first, second}, options)).code();
    CHECK_MESSAGE((code_of(cubin, "a") == apart && code_of(cubin, "c") == apart), route);
  }
}

TEST_CASE_FIXTURE(two_sources, "a source's own flag reaches its ptxas and no other, or the route says that it cannot") {
  const jw::cuda_source careful = with_flags(first, {"--fmad=false"});
  const jw::linkable_code compiled = must(linker().compile(careful, jw::code_kind::ptx, jw::sm(90))).code();
  const jw::any_linker cached = linker(with_memory_cache());
  CHECK(code_of(must(cached.link({first, second}, jw::sm(90))).code(), "a") == fused);
  for (const jw::linkable_code& code : {jw::linkable_code(careful), compiled}) {
    const jw::bytes cubin = must(cached.link({code, second}, jw::sm(90))).code();
    CHECK(code_of(cubin, "a") == apart);
    CHECK(code_of(cubin, "c") == fused);
  }
  expect_words(warnings_of(must(linker_for("nvjitlink").link({careful, second}, jw::sm(90)))),
               {"a.cu", "--fmad=false"});
}

TEST_CASE_FIXTURE(two_sources, "under LTO the option fma reaches ptxas too, and a flag that cannot is warned of") {
  jw::link_options options(jw::sm(90));
  options.lto = true;
  const std::string by_default = code_of(must(linker().link({first}, options)).code(), "a");
  options.fma = false;
  CHECK(code_of(must(linker().link({first}, options)).code(), "a") != by_default);
  expect_words(warnings_of(must(linker().link({with_flags(first, {"--device-stack-protector=true"})}, options))),
               {"--device-stack-protector=true", "linker_flags"});
}

TEST_CASE("under LTO a source's -prec-div=false is honoured if all have it, and otherwise warned of") {
  const jw::cuda_source ratio =
      with_flags({"ratio.cu", "__global__ void ratio(float* p) { p[0] = p[1] / p[2]; }"}, {"--prec-div=false"});
  jw::link_options options(jw::sm(80));
  options.output = jw::output_kind::ptx;
  const jw::linked_image alone = must(linker().link({ratio}, options));
  expect_words(alone.code().view(), {"div.full"});
  CHECK(warnings_of(alone) == "");
  const jw::linked_image mixed =
      must(linker().link({ratio, jw::cuda_source{"other.cu", "__global__ void other() {}"}}, options));
  expect_words(mixed.code().view(), {"div.rn"});
  expect_words(warnings_of(mixed), {"ratio.cu", "-prec-div=false"});
}

}  // namespace test::exact_source_flags_test
