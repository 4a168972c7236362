// A self-contained module gets exactly the cubin of ptxas, cut or not.
#include "tests/support/reference.hpp"

namespace test::exact_cut_test {

const std::string kernel = "extern \"C\" __global__ void ";

jw::ptx ptx_of(const std::string& source, std::vector<std::string> flags = {}) {
  flags.emplace_back("-arch=compute_75");
  return {"m.ptx", inflated(direct_nvrtc(source, jw::code_kind::ptx, flags).view())};
}

// Returns the number of pieces.
std::size_t expect_exact(const jw::ptx& code, const jw::link_options& options,
                         const jw::linker_config& values = config(), const char* route = "default") {
  const jw::linked_image image = must(linker_for(route, values).link({code}, options));
  INFO(image.plan().explain());
  std::vector<std::string> flags = options.ptxas_flags;
  flags.push_back(cat({"-arch=", *options.target}));
  if (options.line_info) flags.emplace_back("-lineinfo");
  expect_same_sections(image.code(), direct_ptxas(code.content(), flags, values));
  return pieces_in(image);
}

// Five kernels share strings, tables, variables of every space, functions, and the routines of ptxas.
std::string sharing_source(int edit = 0) {
  std::string source = R"(
__constant__ char first[3] = {1, 2, 3};
__constant__ double second = 2.5;
static __constant__ int third[5] = {4, 5, 6, 7, 8};
__device__ int for_the_host = 9;
__device__ int* address = &for_the_host;
static __device__ int total;
__shared__ double tile[8];
__device__ __noinline__ float helper(float x) { tile[int(x)] = x; __syncthreads(); return sin(double(x)) / second + tile[3]; }
extern "C" __global__ void k4(float* p) { *p = *p * second + third[threadIdx.x] + *address; assert(*p); free(p); }
)";
  for (int i = 0; i < 4; ++i) {
    source += cat({kernel, "k", i, "(float* p) { *p = helper(*p) + total++ + first[threadIdx.x] + ", i == 0 ? edit : i,
                   i % 2 == 0 ? "; printf(\"shared\"); }\n" : "; }\n"});
  }
  return source;
}

TEST_CASE("a cut module equals one run of ptxas on every route that has a compiler") {
  const jw::ptx code = ptx_of(sharing_source());
  for (const char* route : {"default", "staged<ptxas, nvlink>", "staged<ptxcompiler, nvjitlink>",
                            "whole_program<ptxas>", "whole_program<ptxcompiler>"}) {
    for (const int target : {80, 90, 100})
      CHECK_MESSAGE(expect_exact(code, jw::sm(target), config(), route) == 5, route);
  }
}

TEST_CASE("line information is that of one run, with lines of the source or without") {
  jw::link_options options;
  options.line_info = true;
  for (const int target : {80, 90, 100}) {
    options.target = jw::sm(target);
    CHECK(expect_exact(ptx_of(sharing_source(), {"-lineinfo"}), options) == 5);
    CHECK(expect_exact(ptx_of(sharing_source(), {"-lineinfo"}), jw::sm(target)) == 5);
    CHECK(expect_exact(ptx_of(sharing_source()), options) == 5);
  }
}

void expect_exact_instructions(const jw::linker_config& values) {
  for (const char* name : {"75", "80", "90a", "100a", "120", "120a"}) {
    const jw::ptx code{"m.ptx", inflated(input_bytes(cat({"instructions-", name, ".ptx"})).view())};
    CHECK_MESSAGE(expect_exact(code, jw::parse_arch(name).value(), values) >= 6, std::string(name));
  }
}

TEST_CASE("alloca, textures, clusters, barriers and large arguments keep their attributes") {
  expect_exact_instructions(config());
}

TEST_CASE("they do with the newest release too" * needs_other_toolkits()) {
  expect_exact_instructions(newest_config());
}

TEST_CASE("CUDA 12 cuts too, down to its oldest target" * needs_other_toolkits()) {
  const jw::linker_config values = config_under(other_toolkit("wheels-cu12"));
  const jw::bytes text = direct_nvrtc(sharing_source(), jw::code_kind::ptx, {"-arch=compute_50"}, values);
  for (const int target : {50, 70, 90, 101})
    CHECK(expect_exact({"m.ptx", inflated(text.view())}, jw::sm(target), values) == 5);
}

TEST_CASE("a shuffle in a branch costs no registers below sm_90") {
  const jw::cuda_source source{"warp_calls.cu", input_bytes("warp_calls.cu")};
  const jw::linked_image image = must(linker().link({source}, jw::sm(80)));
  CHECK(pieces_in(image) > 1);
  expect_same_sections(image.code(), direct_nvrtc(source, jw::code_kind::cubin, {"-arch=sm_80"}));
}

std::string aliasing_kernels() {
  return ".extern .shared .align 1024 .b8 tiles[];\n.extern .shared .align 16 .b8 plain[];\n.extern .shared .align 128 "
         ".b8 wide[];\n" +
         kernel_text("a", 1, "st.volatile.shared.u32 [tiles], 1;", large) +
         kernel_text("b", 2,
                     ".shared .u32 flag; st.volatile.shared.u32 [flag], 1; st.volatile.shared.u32 [plain], 2; "
                     "st.volatile.shared.u32 [wide], 3;",
                     large);
}

TEST_CASE("arrays of dynamic shared memory start where ptxas starts them") {
  const jw::ptx code = module_of("m.ptx", aliasing_kernels());
  for (const int target : {80, 90}) {
    CHECK(expect_exact(code, jw::sm(target)) == 2);
    const jw::linked_image linked = must(linker().link({code}, relocatable(jw::sm(target))));
    CHECK(pieces_in(linked) == 1);
    expect_same_meaning(linked.code(), direct_link({code}, {cat({"-arch=sm_", target})}));
  }
}

TEST_CASE("only one piece has the values of a large array") {
  const auto with_table = [](int last) {
    std::string values;
    for (int i = 0; i < 20000; ++i) values += "17, ";
    return module_of("m.ptx", cat({".global .b8 table[20001] = {", values, last, "};\n",
                                   kernel_text("a", 1, "mov.u64 %p, table;", large), large_kernels(2)}));
  };
  const jw::linker_config values = with_memory_cache();
  CHECK(expect_exact(with_table(1), jw::sm(100), values) == 4);
  const jw::linked_image edited = must(linker(values).link({with_table(2)}, jw::sm(100)));
  CHECK(count_steps(edited, jw::link_step::compile_piece) == 1);
  expect_same_sections(edited.code(), direct_ptxas(with_table(2).content(), {"-arch=sm_100"}));
}

TEST_CASE("an edit to a kernel costs one piece, and so does a new kernel") {
  const jw::any_linker with = linker(with_memory_cache());
  const auto compiles_for = [&with](const std::string& source) {
    return count_steps(must(with.link({ptx_of(source)}, jw::sm(90))), jw::link_step::compile_piece);
  };
  CHECK(compiles_for(sharing_source()) == 5);
  CHECK(compiles_for(sharing_source(77)) == 1);
  CHECK(compiles_for(
            jw::detail::replace_all(sharing_source(), kernel + "k0", kernel + "added() {}\n" + kernel + "k0")) == 1);
}

TEST_CASE("what has not been shown right is compiled in one run, which has threads and is exact") {
  const std::string two_results =
      ".func (.reg .b32 x, .reg .b32 y) two() { mov.u32 x, %tid.x; mov.u32 y, %tid.y; ret; }\n" +
      kernel_text("b", 1, ".reg .b32 r, s; call (r, s), two; st.u32 [%p+4], r; st.u32 [%p+8], s;") + large_kernels(5);
  const std::string pointer =
      "__device__ float (*pointer)(float) = helper;\n" + kernel + "k5(float* p) { *p = pointer(*p); }";
  const std::string recursion = "__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n" + kernel +
                                "k5(int* p) { *p = fib(*p); }";
  for (const jw::ptx& code :
       {module_of("m.ptx", two_results), ptx_of(sharing_source() + pointer), ptx_of(sharing_source() + recursion)}) {
    CHECK(expect_exact(code, jw::sm(90)) == 1);
    std::vector<jw::bytes> outputs;
    for (const unsigned jobs : {1U, 2U, 16U}) {
      jw::linker_config values = config();
      values.executor.jobs = jobs;
      const jw::linked_image image = must(linker(values).link({code}, jw::sm(90)));
      CHECK(count_steps(image, jw::link_step::compile_piece) == 1);
      outputs.push_back(image.code());
    }
    CHECK(contains(outputs[0].view(), "-split-compile"));
    CHECK(outputs[0] == outputs[1]);
    CHECK(outputs[0] == outputs[2]);
    expect_exact(code, jw::sm(90), config(), "staged<ptxcompiler, nvjitlink>");
  }
}

TEST_CASE("a module is cut under each flag that has been compared, and under no other") {
  const jw::ptx code = ptx_of(sharing_source());
  jw::link_options options(jw::sm(90));
  const std::vector<std::vector<std::string>> compared{{"-O0"},
                                                       {"--opt-level", "1"},
                                                       {"-fmad=false"},
                                                       {"-dlcm", "cg", "-dscm=wt"},
                                                       {"-flcm=cg", "-fscm=cs"},
                                                       {"-regUsageLevel=8"},
                                                       {"-allow-expensive-optimizations=false"},
                                                       {"-w"},
                                                       {"-Werror", "-warn-spills", "-suppress-stack-size-warning"},
                                                       {"-warn-lmem-usage", "-warn-double-usage"}};
  for (const std::vector<std::string>& flags : compared) {
    options.ptxas_flags = flags;
    CHECK_MESSAGE(expect_exact(code, options) == 5, flags[0]);
  }
  for (const char* flag :
       {"-Ofc=mid", "--Ofast-compile=max", "--device-stack-protector=true", "--disable-optimizer-constants"}) {
    options.ptxas_flags = {flag};
    options.codegen = jw::codegen_mode::automatic;
    CHECK(expect_exact(code, options) == 1);
    options.codegen = jw::codegen_mode::relocatable;
    const jw::linked_image linked = must(linker().link({code}, options));
    CHECK(count_steps(linked, jw::link_step::compile_piece) == 1);
    expect_words(linked.plan().explain(), {flag});
  }
  options.ptxas_flags = {"-ewp"};
  expect_error(linker().link({code}, options), jw::error_kind::bad_option, {"-ewp"});
}

TEST_CASE("the option kernels keeps whole-program code, in a module that cannot be pruned too") {
  const std::string others = kernel_text("a", 1, "st.global.u32 [x], 1;") + kernel_text("b", 2);
  const jw::ptx code = module_of("m.ptx", ".global .u32 x, y;\n" + others);
  jw::link_options options(jw::sm(90));
  options.kernels = {"a"};
  expect_same_sections(must(linker().link({code}, options)).code(),
                       direct_ptxas(code.content(), {"-arch=sm_90", "-e", "a"}));
  options.kernels = {"a", "b"};
  expect_same_sections(must(linker().link({code}, options)).code(), direct_ptxas(code.content(), {"-arch=sm_90"}));
}

TEST_CASE("a fault in a function that no kernel calls is still reported, at its line") {
  const jw::ptx code = module_of("m.ptx", ".func spare() {\nwrong;\nret; }\n" + large_kernels(3));
  expect_error(linker().link({code}, jw::sm(90)), jw::error_kind::compile_failed, {"m.ptx:5"});
}

// A toolkit of nothing but a ptxas, which is a script around the real one.
struct lone_ptxas {
  scratch folder;

  jw::linker_config with_script(std::string_view body) const {
    folder.write_script("bin/ptxas", cat({"real='", toolkit_root(), "/bin/ptxas'\n", body, "\nexec \"$real\" \"$@\""}));
    return config_under(folder.path());
  }

  static void expect_code_of_ptxas(const jw::linked_image& image, const jw::ptx& code) {
    expect_same_sections(image.code(), direct_ptxas(code.content(), {"-arch=sm_90"}));
  }
};

TEST_CASE_FIXTURE(lone_ptxas, "a self-contained module needs only ptxas") {
  const jw::ptx code = ptx_of(sharing_source());
  const jw::linked_image image = must(linker(with_script("")).link({code}, jw::sm(90)));
  CHECK(pieces_in(image) == 5);
  expect_code_of_ptxas(image, code);
}

TEST_CASE_FIXTURE(lone_ptxas, "that ptxas need not be of nvJitLink's release" * needs_other_toolkits()) {
  with_script("");
  jw::toolchain_options tools;
  tools.roots = {other_toolkit("nvjitlink-13.0"), folder.path()};
  const jw::ptx code = module_of("m.ptx", large_kernels(3));
  const jw::linked_image image = must(linker(config_of(tools)).link({code}, jw::sm(90)));
  CHECK(image.plan().whole_program);
  expect_code_of_ptxas(image, code);
}

TEST_CASE_FIXTURE(lone_ptxas, "a release that has not been compared gets one plain run") {
  const jw::linker_config values = with_script("[ \"$1\" != --version ] || { echo 'release 13.99, V13.99.1'; exit; }");
  const jw::linked_image image = must(linker(values).link({module_of("m.ptx", large_kernels(6))}, jw::sm(90)));
  CHECK(count_steps(image, jw::link_step::compile_piece) == 1);
  CHECK(!contains(image.code().view(), "-split-compile"));
  expect_words(image.plan().explain(), {"13.99"});
}

TEST_CASE_FIXTURE(lone_ptxas, "a piece that crashes, or that disagrees with the others, gives way to one run") {
  const jw::ptx code = module_of("m.ptx", ".const .u32 c = 1;\n" + large_kernels(3));
  const std::string for_one_piece =
      "for file; do :; done; if [ -f \"$file\" ] && ! grep -q k1 \"$file\" && grep -q k0 \"$file\"; then ";
  for (const char* fault : {"ulimit -c 0; kill -SEGV $$", "sed -i 's/c = 1/c = 2/' \"$file\""}) {
    const jw::linked_image image =
        must(linker(with_script(cat({for_one_piece, fault, "; fi"}))).link({code}, jw::sm(90)));
    CHECK(gave_up_a_shortcut(image));
    expect_code_of_ptxas(image, code);
  }
}

TEST_CASE_FIXTURE(lone_ptxas, "pieces of relocatable code that do not link give way to whole units") {
  const jw::ptx code = module_of("m.ptx", ".visible .global .u32 v;\n" + large_kernels(3));
  with_script(
      "for file; do :; done; if [ -f \"$file\" ] && ! grep -q k1 \"$file\"; then echo '.visible .global .u32 twice;' "
      ">>\"$file\"; fi");
  folder.link_to("bin/nvlink", toolkit_root() + "/bin/nvlink");
  const jw::linked_image image = must(linker(config_under(folder.path())).link({code}, relocatable(jw::sm(90))));
  CHECK(gave_up_a_shortcut(image));
  expect_same_meaning(image.code(), direct_link({code}, {"-arch=sm_90"}));
}

}  // namespace test::exact_cut_test
