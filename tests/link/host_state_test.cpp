// What the host has done to its process, or to the disk, must not change a link.
#include <xmmintrin.h>

#include <cfenv>
#include <clocale>
#include <filesystem>

#include "jitweld/detail/cuda/search/nvrtc.hpp"
#include "tests/support/reference.hpp"

namespace test::link_host_state_test {

using namespace jw::detail;

// Every way of compiling, on numbers that the compilers parse and fold.
std::vector<jw::bytes> link_numbers() {
  const std::string folded =
      ".reg .f32 f;\nmov.f32 f, 0f00000010;\nadd.rn.f32 f, f, 0f00000020;\nst.f32 [%p+4], f;\n"
      "mov.f32 f, 1.5;\ndiv.rn.f32 f, f, 0f40E00000;\nst.f32 [%p+8], f;\n";
  const jw::ptx text =
      module_of("numbers.ptx", ".visible .global .f32 table[2] = {2.75, 0.1};\n" + kernel_text("k", 7, folded));
  const jw::cuda_source source{"numbers.cu", R"(
    __global__ void a(float* p) { p[0] *= 1.5f; p[1] = 1e-40f * 2; p[2] = 1.0f / 3; p[3] = exp2f(-140.f); }
    __global__ void b(double* p) { p[0] = sqrt(2.0); p[1] *= 0.1; p[2] = 1e-310 * 3; })"};
  const std::string many =
      replace_all(large_kernels(6), "st.u32", ".reg .f32 f;\nmov.f32 f, 2.75;\nst.f32 [%p+4], f;\nst.u32");
  std::vector<jw::bytes> cubins;
  for (const char* route : {"nvjitlink", "staged<ptxas, nvjitlink>", "staged<ptxcompiler, nvjitlink>"})
    cubins.push_back(must(linker_for(route).link({text, source}, jw::sm(90))).code());
  cubins.push_back(must(linker_for("nvjitlink").link({module_of("threaded.ptx", many)}, jw::sm(90))).code());
  jw::link_options lto(jw::sm(90));
  lto.lto = true;
  cubins.push_back(must(linker().link({source}, lto)).code());
  lto.split_compile = 2;
  cubins.push_back(must(linker().link({source}, lto)).code());
  return cubins;
}

TEST_CASE("a decimal comma in the host's locale changes no code") {
  const std::vector<jw::bytes> right = link_numbers();
  const scratch folder;
  folder.write("characters", "<code_set_name> ASCII\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n");
  folder.write("rules", "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
  run({"localedef", "--force", "-f", "./characters", "-i", "./rules", "./comma"}, folder.path());
  const scoped_variable locales("LOCPATH", folder.path());
  const scoped_variable for_children("LC_NUMERIC", "comma");
  REQUIRE(std::setlocale(LC_NUMERIC, "comma") != nullptr);
  const at_exit restore([] { std::setlocale(LC_NUMERIC, "C"); });
  CHECK(link_numbers() == right);
  CHECK(std::strtod("2.75", nullptr) == 2);
}

TEST_CASE("the host's floating-point mode changes no code, and is left as it was") {
  const std::vector<jw::bytes> right = link_numbers();
  const at_exit restore([] { std::fesetenv(FE_DFL_ENV); });
  constexpr unsigned flush_denormals = 0x8040;
  _mm_setcsr(_mm_getcsr() | flush_denormals);
  std::fesetround(FE_DOWNWARD);
  CHECK(link_numbers() == right);
  CHECK(std::fegetround() == FE_DOWNWARD);
  CHECK((_mm_getcsr() & flush_denormals) == flush_denormals);
}

// As a host that uses NVRTC itself would.
void compile_unoptimised(const jw::linker_config& values) {
  const nvrtc_api api = must(nvrtc_api::open(find_nvrtc(values.toolchain), jw::code_kind::ptx));
  nvrtc_api::handle program = nullptr;
  REQUIRE(api.create(&program, "__global__ void host() {}", "host.cu", 0, nullptr, nullptr) == 0);
  const char* flags[] = {"-G", "--no-cache", "-arch=compute_120"};
  CHECK(api.compile(program, 3, flags) == 0);
  api.destroy(&program);
}

// The command line gives the right code, since its process has compiled nothing else.
void check_order(const std::string& root) {
  const jw::linker_config values = config_under(root);
  const scratch folder;
  const jw::cuda_source release = must(jw::cuda_source::from_file(folder.write("k.cu", R"(
    struct big { int* p; long long pad[16]; };
    __device__ inline int get(const big& b) { return *b.p; }
    extern "C" __global__ void k(big b, int* out) { big copy; copy = b; *out = get(copy); }
    extern "C" __global__ void k2(big b, int* out, int i) { big copy = b; copy.pad[i] = 1; *out = *copy.p + copy.pad[3]; })")));
  const jw::cuda_source other{"other.cu", "__global__ void other(int* p) { *p = 1; }"};
  for (const bool lto : {false, true}) {
    std::vector<std::string> line{"link",   "--no-cache", "--toolkit",   root,          "--arch",
                                  "sm_120", "-o",         "fresh.cubin", release.name()};
    add_if(line, lto, "--lto");
    REQUIRE(run_cli(line, folder.path()).status == 0);
    jw::link_options options(jw::sm(120));
    options.lto = lto;
    std::vector<jw::link_options> unoptimised(3, options);
    unoptimised[0].debug = true;
    unoptimised[1].optimize = false;
    unoptimised[2].source.flags = {"--Ofast-compile=max"};
    for (const jw::link_options& first : unoptimised) must(linker(values).link({other}, first));
    compile_unoptimised(values);
    if (lto)
      direct_link({must(linker(values).compile(other, jw::code_kind::ltoir, options)).code()},
                  {"-arch=sm_120", "-lto", "-O0"}, values);
    CHECK(must(linker(values).link({release}, options)).code() == must(os::read_file(folder.path("fresh.cubin"))));
  }
}

TEST_CASE("an unoptimised compile, ours or the host's, changes no later one") { check_order(toolkit_root()); }
TEST_CASE("an unoptimised compile changes no later one in the newest release" * needs_other_toolkits()) {
  check_order(other_toolkit("wheels-13.5"));
}

TEST_CASE("the output of a ptxas that was replaced never reaches an older linker" * needs_other_toolkits()) {
  const scratch folder;
  const std::string newer = other_toolkit("wheels-13.5/nvidia/cu13/bin/ptxas");
  const std::string installed = toolkit_root() + "/bin/ptxas";
  jw::toolchain_options tools;
  tools.roots = {toolkit_root()};
  tools.ptxas = folder.write_script("ptxas", cat({"exec '", folder.link_to("real", installed), "' \"$@\""}));
  const jw::any_linker with = linker({jw::toolchain(tools), jw::cache::none(), {}, nullptr});
  const auto route = [&with] {
    return must(with.link({module_of("m", large_kernels(2)), module_of("other", "")}, jw::sm(90))).plan().route;
  };
  REQUIRE(route() == "staged<ptxas, nvjitlink>");
  SUBCASE("the file itself") { folder.write_script("ptxas", cat({"exec '", newer, "' \"$@\""})); }
  SUBCASE("the program behind a script") {
    std::filesystem::rename(folder.link_to("next", newer), folder.path("real"));
  }
  CHECK(route() == "nvjitlink");
}

}  // namespace test::link_host_state_test
