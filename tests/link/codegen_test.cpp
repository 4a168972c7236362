// Whole-program code: when a link makes it, and that it is the code of ptxas or NVRTC.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/reference.hpp"

namespace test::link_codegen_test {

using jw::codegen_mode;

constexpr const char* ratio = "extern \"C\" __global__ void ratio(float* p) { p[threadIdx.x] /= p[threadIdx.x + 32]; }";

jw::link_options with(codegen_mode mode, jw::arch target = jw::sm(90)) {
  jw::link_options options(target);
  options.codegen = mode;
  return options;
}

jw::ptx whole_ptx(const std::string& source) {
  return {"m.ptx", inflated(direct_nvrtc(source, jw::code_kind::ptx, {"-arch=compute_90"}).view())};
}

// Kernels k0 to k3 share a string, a table, a static variable and constants. Kernel k4 names no variable.
std::string sharing_source(int edit = 0) {
  std::string source = R"(
__constant__ char first[3] = {1, 2, 3};
__constant__ double second = 2.5;
static __constant__ int third[5] = {4, 5, 6, 7, 8};
__device__ int for_the_host = 9;
static __device__ int total;
__device__ __noinline__ float helper(float x) { return sinf(x) / second; }
extern "C" __global__ void k4(float* p) { *p = *p * second + third[threadIdx.x]; }
)";
  for (int i = 0; i < 4; ++i) {
    source +=
        cat({"extern \"C\" __global__ void k", i, "(float* p) { *p = helper(*p) + total++ + first[threadIdx.x] + ",
             i == 0 ? edit : i, "; printf(\"shared\"); }\n"});
  }
  return source;
}

TEST_CASE("a lone PTX gets the code of ptxas on every route that has a compiler, and nvJitLink's when asked") {
  const jw::ptx code{"m.ptx", direct_nvrtc(ratio, jw::code_kind::ptx, {"-arch=compute_80"})};
  const jw::bytes whole = direct_ptxas(code.content(), {"-arch=sm_80"});
  const jw::bytes linked = direct_link({code}, {"-arch=sm_80"});
  REQUIRE(meaning_of(whole) != meaning_of(linked));
  for (const char* route : {"default", "staged<ptxas, nvlink>", "staged<ptxcompiler, nvjitlink>"}) {
    for (const codegen_mode mode : {codegen_mode::automatic, codegen_mode::whole_program}) {
      const jw::linked_image image = must(linker_for(route).link({code}, with(mode, jw::sm(80))));
      expect_same_meaning(image.code(), whole);
      CHECK(image.plan().whole_program);
    }
    expect_same_meaning(must(linker_for(route).link({code}, relocatable(jw::sm(80)))).code(), linked);
  }
}

TEST_CASE("a single source gets the code of NVRTC, and so keeps setmaxnreg") {
  const std::string roles = R"(extern "C" __global__ void __launch_bounds__(384, 1) roles(float* p) {
  if (threadIdx.x >= 256) { asm volatile("setmaxnreg.dec.sync.aligned.u32 40;"); return; }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  p[threadIdx.x] *= 2;
})";
  const jw::arch hopper = jw::sm(90, jw::arch_suffix::a);
  const jw::linked_image image = must(linker().link({jw::cuda_source{"roles.cu", roles}}, hopper));
  CHECK(image.plan().whole_program);
  CHECK(image.kernels().at(0).spill_store_bytes == 0U);
  expect_same_meaning(image.code(), direct_nvrtc(roles, jw::code_kind::cubin, {"-arch=sm_90a"}));
  expect_words(warnings_of(must(linker().link({jw::cuda_source{"roles.cu", roles}}, relocatable(hopper)))),
               {"setmaxnreg"});
}

TEST_CASE("a comment in a source does not change its route") {
  const jw::code_library unrelated = jw::runtime_library("unrelated", {input("callee.ltoir")});
  for (const bool offers_library : {false, true}) {
    const auto link = [&](const std::string& comment) {
      const jw::cuda_source source{"m.cu", ratio + comment};
      return must(
          linker().link(offers_library ? jw::code_library{source, unrelated} : jw::code_library{source}, jw::sm(90)));
    };
    const jw::linked_image plain = link("");
    for (const char* comment : {"// __global__", "// diag 20044", "// twice", "/*\n#include \"other.h\"\n*/"}) {
      INFO(comment);
      const jw::linked_image commented = link(comment);
      CHECK(commented.plan().route == plain.plan().route);
      CHECK(commented.plan().whole_program == plain.plan().whole_program);
      CHECK(commented.plan().retries == plain.plan().retries);
      CHECK(!commented.plan().lto);
    }
  }
}

TEST_CASE("a source that launches a kernel is compiled again for the linker, and then gets the device runtime") {
  const jw::cuda_source source{"m.cu", "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"};
  const jw::link_plan plan = must(linker().link({source}, jw::sm(90))).plan();
  CHECK(plan.retries == std::vector{jw::retry_cause::source_needs_linker, jw::retry_cause::needs_library});
  CHECK(!plan.whole_program);
}

TEST_CASE("a linker with no tool for whole-program code says what to install, or refuses") {
  const jw::ptx code = module_of("m.ptx", kernel_text("k"));
  expect_words(must(linker_for("nvjitlink").link({code}, jw::sm(90))).plan().explain(),
               {"relocatable", "nvidia-cuda-nvcc"});
  expect_error(linker_for("nvjitlink").link({code}, with(codegen_mode::whole_program)), jw::error_kind::bad_option,
               {"codegen"});
  expect_error(linker().link({input("caller.ptx"), input("callee.ptx")}, with(codegen_mode::whole_program)),
               jw::error_kind::bad_option, {"codegen", "2 inputs"});
}

TEST_CASE("a lone module that names what nothing defines is refused, though ptxas and NVRTC take it") {
  const jw::cuda_source source{"m.cu", "extern __device__ int absent; __global__ void k(int* p) { *p = absent; }"};
  const jw::ptx text =
      module_of("m.ptx", ".extern .global .u32 absent;\n" + kernel_text("k", 1, "st.global.u32 [absent], 1;"));
  for (const codegen_mode mode : {codegen_mode::automatic, codegen_mode::whole_program})
    expect_error(linker().link({text}, with(mode)), jw::error_kind::undefined_symbol, {"absent"});
  expect_error(linker().link({source}, jw::sm(90)), jw::error_kind::undefined_symbol, {"absent", "whole-program"});
}

TEST_CASE(
    "an extern variable of a source is NVRTC's definition under whole_program, and otherwise a runtime library's") {
  const std::string text =
      "extern \"C\" __constant__ int gain; __global__ void k(int* p) { *p = gain; }\n__global__ void j() {}";
  const jw::cuda_source source{"m.cu", text};
  const jw::linkable_code definition = module_of("gain.ptx", ".visible .const .u32 gain = 0x4e494147;");
  const jw::code_library offered{source, jw::runtime_library("gains", {definition})};
  for (const jw::code_library& inputs : {jw::code_library{source}, offered}) {
    expect_same_sections(must(linker().link(inputs, with(codegen_mode::whole_program))).code(),
                         direct_nvrtc(text, jw::code_kind::cubin, {"-arch=sm_90"}));
  }
  CHECK(contains(must(linker().link(offered, jw::sm(90))).code().view(), "GAIN"));

  jw::link_options quiet(jw::sm(90));
  quiet.source.flags = {"-w"};
  expect_error(linker().link({source}, quiet), jw::error_kind::undefined_symbol, {"gain"});
}

TEST_CASE("a declaration that nothing uses is no error, and still takes its definition from a runtime library") {
  const jw::ptx text = module_of("m.ptx", ".extern .global .u32 spare;\n" + kernel_text("k"));
  expect_same_sections(must(linker().link({text}, jw::sm(90))).code(), direct_ptxas(text.content(), {"-arch=sm_90"}));
  for (const char* route : {"default", "nvjitlink", "staged<ptxas, nvlink>"})
    CHECK(kernel_names(must(linker_for(route).link({text, module_of("j.ptx", kernel_text("j"))}, jw::sm(90)))) ==
          "j k");
  const jw::linkable_code definition = module_of("spare.ptx", ".visible .global .u32 spare = 0x4e494147;");
  CHECK(contains(must(linker().link({text, jw::runtime_library("spares", {definition})}, jw::sm(90))).code().view(),
                 "GAIN"));

  const std::string source = "extern __device__ int spare; __global__ void k() {}\n__global__ void j() {}";
  expect_same_sections(must(linker().link({jw::cuda_source{"direct.cu", source}}, jw::sm(90))).code(),
                       direct_nvrtc(source, jw::code_kind::cubin, {"-arch=sm_90"}));
}

TEST_CASE("a module that calls through pointers is compiled whole, and the plan says why") {
  const jw::ptx code = whole_ptx(sharing_source() +
                                 "__device__ float (*pointer)(float) = helper;\n"
                                 "__global__ void k5(float* p) { *p = pointer(*p); }");
  const jw::linked_image image = must(linker().link({code}, jw::sm(90)));
  expect_words(image.plan().explain(), {"not split", "address"});
  expect_same_meaning(image.code(), direct_ptxas(code.content(), {"-arch=sm_90"}));
}

TEST_CASE("the mode is in the cache key, and an edit or a wanted kernel costs one piece") {
  jw::linker_config values = config();
  jw::cache_options in_memory;
  in_memory.disk_bytes = 0;
  values.cache = jw::cache(in_memory);
  const jw::any_linker cached = linker(values);
  const jw::ptx code = whole_ptx(sharing_source());
  const jw::bytes whole = must(cached.link({code}, jw::sm(90))).code();
  CHECK(must(cached.link({code}, relocatable(jw::sm(90)))).code() != whole);
  CHECK(count_steps(must(cached.link({whole_ptx(sharing_source(77))}, jw::sm(90))), jw::link_step::compile_piece) == 1);

  jw::link_options one(jw::sm(90));
  one.kernels = {"k1"};
  const jw::linked_image image = must(linker().link({code}, one));
  CHECK(kernel_names(image) == "k1");
  CHECK(count_steps(image, jw::link_step::compile_piece) == 1);
  CHECK(meaning_of(image.code()).count("variable for_the_host") == 1);
}

TEST_CASE("a static variable whose name another input has too keeps its users together") {
  const std::string use = "st.global.u32 [own], 1;";
  const auto unit = [&use](const std::string& name) {
    return module_of(name + ".ptx", ".global .u32 own;\n" + kernel_text(name + "1", 1, use, large) +
                                        kernel_text(name + "2", 2, use, large));
  };
  const jw::linked_image image = must(linker().link({unit("a"), unit("b")}, jw::sm(90)));
  expect_words(image.plan().explain(), {"'own' stay together"});
  expect_same_meaning(image.code(), direct_link({unit("a"), unit("b")}, {"-arch=sm_90"}));
}

TEST_CASE("--explain gives each piece's size and time, and what bounds the link") {
  const scratch folder;
  folder.write("m.ptx", ptx_text(large_kernels(3)));
  const ran done = run_cli({"link", "--no-cache", "--toolkit", toolkit_root(), "--arch", "sm_90", "--explain", "m.ptx"},
                           folder.path());
  expect_words(done.out, {"piece of m.ptx: ", " bytes, ", " ms, k2", "is bound by"});
}

}  // namespace test::link_codegen_test
