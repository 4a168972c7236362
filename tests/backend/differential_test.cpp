// A split link against a direct one: the same machine code, references, variables and memory layout.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/cubin_facts.hpp"
#include "tests/support/reference.hpp"

namespace test::backend_differential_test {

std::size_t compare(const jw::bytes& text, int target, bool line_info = false, const char* route = "default") {
  jw::link_options options = relocatable(jw::sm(target));
  options.line_info = line_info;
  std::vector<std::string> flags{cat({"-arch=sm_", target})};
  if (line_info) flags.emplace_back("-lineinfo");
  const jw::linked_image image = must(linker_for(route).link({jw::ptx{"m.ptx", inflated(text.view())}}, options));
  INFO(image.plan().explain());
  CHECK(!gave_up_a_shortcut(image));
  expect_same_meaning(image.code(), direct_link({jw::ptx{"m.ptx", text}}, flags));
  return pieces_in(image);
}

TEST_CASE("shared state from nvcc, for three generations") {
  for (const int target : {80, 90, 120}) CHECK(compare(input_bytes("state.ptx"), target) >= 12);
  CHECK(compare(input_bytes("state.ptx"), 90, false, "staged<ptxcompiler, nvjitlink>") >= 12);
  CHECK(compare(input_bytes("state.ptx"), 90, false, "staged<ptxas, nvlink>") >= 12);
}

TEST_CASE("shared state from NVRTC") {
  const auto compiled = must(linker().compile({"state.cu", input_bytes("state.cu")}, jw::code_kind::ptx, jw::sm(90)));
  CHECK(compare(std::get<jw::ptx>(compiled.code()).content(), 90) >= 12);
}

TEST_CASE("shared state and library code from clang" * needs_other_toolkits()) {
  CHECK(compare(input_bytes("state-clang.ptx"), 90) >= 12);
  CHECK(compare(input_bytes("libraries-clang.ptx"), 90, true) >= 1);
}

TEST_CASE("line information survives the cut") {
  CHECK(compare(input_bytes("state-lineinfo.ptx"), 90, true) >= 12);
  CHECK(compare(input_bytes("libraries-lineinfo.ptx"), 90, true) >= 6);

  // Each function's line program, which holds its lines and not its addresses, is in the split link too.
  jw::link_options options(jw::sm(90));
  options.line_info = true;
  const auto lines_of = [&options](const char* route, int line) {
    const std::string body = kernel_text("b", 2, cat({".loc 2 ", line, " 1\n"}), large);
    const jw::ptx code{"m", ptx_text(kernel_text("a", 1, ".loc 1 5 1\n", large) + body +
                                     ".file 1 \"first.cu\"\n.file 2 \"second.cu\"")};
    const jw::bytes cubin = must(linker_for(route).link({code}, options)).code();
    return std::string(must(jw::detail::read_elf("cubin", cubin.view())).section(".debug_line"));
  };
  const std::string split = lines_of("default", 1000);
  expect_words(split, {"first.cu", "second.cu", "\x03\xE7\x07"});  // advance the line by 999
  CHECK(contains(lines_of("nvjitlink", 1000), "\x03\xE7\x07"));
  CHECK(!contains(lines_of("default", 2000), "\x03\xE7\x07"));
}

TEST_CASE("aliases, common and unnamed-size variables, and kernels that launch kernels") {
  const std::string body =
      ".common .global .u32 c;\n.visible .global .u32 open[] = {1, 2, 3};\n"
      ".visible .func real()\n{\nst.global.u32 [c], 1;\nret;\n}\n.visible .func other();\n.alias other, real;\n" +
      kernel_text("a", 1, "call other;") + kernel_text("b", 2, "st.global.u32 [open], 2;") +
      kernel_text("d", 3, "mov.u64 %p, b;") + kernel_text("e", 4, "st.global.u32 [open+4], 2;");
  CHECK(compare(ptx_text(body), 90) == 4);
}

TEST_CASE("debug information is not split, and the plan says why") {
  const jw::link_plan plan =
      linker().plan({jw::ptx{"g.ptx", inflated(input_bytes("state-debug.ptx").view())}}, jw::sm(90));
  expect_words(plan.explain(), {"g.ptx: not split, as it holds debug information"});
  expect_words(
      linker().plan({jw::ptx{"s.ptx", inflated(input_bytes("state.ptx").view())}}, relocatable(jw::sm(90))).explain(),
      {"through_tile", "the layout of shared memory"});
}

TEST_CASE("two inputs that each define a constant keep their own") {
  const std::vector<jw::linkable_code> inputs{input("cases/two-constants/a.ptx"), input("cases/two-constants/b.ptx")};
  for (const char* route : {"staged<ptxas, nvjitlink>", "staged<ptxcompiler, nvjitlink>", "staged<ptxas, nvlink>"}) {
    expect_same_meaning(must(linker_for(route).link({inputs[0], inputs[1]}, jw::sm(90))).code(),
                        direct_link(inputs, {"-arch=sm_90"}));
  }
}

TEST_CASE("the number of threads changes neither the output nor the error") {
  const jw::ptx bound{"bound.ptx",
                      ptx_text(".global .u32 v;\n" +
                               jw::detail::replace_all(large_kernels(6, 1), "ret;", "st.global.u32 [v], 1;\nret;"))};
  const jw::ptx first_bad = module_of("first.ptx", kernel_text("x", 1, "wrong;"));
  const jw::ptx second_bad = module_of("second.ptx", kernel_text("y", 1, "wrong;", 4 * large) + large_kernels(2));
  for (const char* route : {"default", "nvjitlink"}) {
    std::vector<jw::bytes> outputs;
    for (const unsigned jobs : {1U, 2U, 16U}) {
      jw::linker_config values = config();
      values.executor.jobs = jobs;
      outputs.push_back(
          must(linker_for(route, values)
                   .link({jw::ptx{"s.ptx", inflated(input_bytes("state.ptx").view())}, bound}, jw::sm(90)))
              .code());
      expect_error(linker_for(route, values).link({first_bad, second_bad}, jw::sm(90)), jw::error_kind::compile_failed,
                   {"first.ptx"});
    }
    CHECK(outputs[0] == outputs[1]);
    CHECK(outputs[0] == outputs[2]);
  }
}

TEST_CASE("a warning from a piece has the module's line") {
  const char* advised_against =
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%p], [%p], 16, [%p], 1;\n";
  const std::string text = ptx_text(large_kernels(2) + kernel_text("w", 1, advised_against, large), "8.0", "sm_90");
  const std::string direct = warnings_of(must(linker_for("nvjitlink").link({jw::ptx{"m.ptx", text}}, jw::sm(90))));
  expect_words(direct, {"m.ptx:22: warning"});
  CHECK(warnings_of(must(linker().link({jw::ptx{"m.ptx", text}}, jw::sm(90)))) == direct);
}

void expect_as_vendor(const char* name, int target, const char* flag = nullptr) {
  INFO(cat({name, " for ", target}));
  jw::link_options options = relocatable(jw::sm(target));
  std::vector<std::string> flags{cat({"-arch=sm_", target})};
  if (flag != nullptr) flags.emplace_back(flag);
  options.debug = flags.back() == "-g";
  options.line_info = flags.back() == "-lineinfo";
  const jw::linkable_code runtime = input("cases/cudadevrt/libcudadevrt.a");
  expect_same_meaning(must(linker().link({input(name), runtime}, options)).code(),
                      direct_link({input(name), runtime}, flags));
}

TEST_CASE("real library code from nvcc is not refused, and links as the vendor links it") {
  expect_as_vendor("libraries.ptx", 80);
  expect_as_vendor("libraries-debug.ptx", 90, "-g");
  expect_as_vendor("libraries-debug.fatbin", 90, "-g");
  expect_as_vendor("libraries-lineinfo.fatbin", 90, "-lineinfo");
  for (const int target : {80, 86, 90, 120}) expect_as_vendor("libraries.o", target);
  for (const jw::entry_info& entry : must(jw::inspect(input("cases/cudadevrt/libcudadevrt.a"))).entries)
    CHECK(entry.symbols.value().size() > 50);
  for (const char* name : {"libraries.ptx", "libraries-debug.ptx", "libraries-lineinfo.ptx"})
    CHECK(must(jw::inspect(input(name))).entries.at(0).symbols);
}

TEST_CASE("real library code from clang is not refused" * needs_other_toolkits()) {
  expect_as_vendor("libraries-clang.o", 90);
}

jw::bytes ptx_of(const std::string& source, bool line_info = false) {
  jw::link_options options(jw::sm(90));
  options.line_info = line_info;
  return must(linker().compile({"m.cu", source}, jw::code_kind::ptx, options)).content();
}

TEST_CASE("each piece's line table names the functions that it inlines") {
  std::string source;
  for (const char* name : {"first", "second_one", "third_and_last"}) {
    source += cat({"__device__ __forceinline__ int ", name, "(int x) { return x * x + ", source.size(), "; }\n",
                   "extern \"C\" __global__ void k_", name, "(int* p) { *p = ", name, "(*p); }\n"});
  }
  jw::link_options options(jw::sm(90));
  options.line_info = true;
  const jw::linked_image image = must(linker().link({jw::ptx{inflated(ptx_of(source, true).view())}}, options));
  REQUIRE(pieces_in(image) == 3);
  const cubin_facts facts(image.code().view());
  CHECK(facts.inlined.at("k_first") == std::set<std::string>{"_Z5firsti"});
  CHECK(facts.inlined.at("k_second_one") == std::set<std::string>{"_Z10second_onei"});
  CHECK(facts.inlined.at("k_third_and_last") == std::set<std::string>{"_Z14third_and_lasti"});
}

// Kernels with enough PTX for ptxas's threads. The last has the bounds.
std::string kernels_that_compute(std::string_view value, std::string_view bounds) {
  std::string source;
  for (int i = 0; i < 4; ++i) {
    source += cat({"extern \"C\" __global__ void ", i == 3 ? bounds : "", " k", i,
                   "(float* x, float b, int n) {\nfloat a = x[threadIdx.x];\n"});
    for (int j = 0; j < 8; ++j)
      source += cat({"a = a * 1.5f + x[(threadIdx.x + ", 32 * j + i, ") % n]; if (a > ", j, ".f) a = ", value, ";\n"});
    source += "x[threadIdx.x] = a; }\n";
  }
  return source;
}

TEST_CASE("neither threads nor cuts change kernels that call a function or one of ptxas's helpers") {
  for (const std::string& source :
       {kernels_that_compute("pow((double)a, (double)b)", ""),
        kernels_that_compute("(a / (b + 1.0) + sqrt((double)a)) / b", "__launch_bounds__(1024)")}) {
    const jw::ptx padded{"m.ptx", inflated(ptx_of(source).view()) + std::string(2 * large, '\n')};
    const jw::bytes vendors = direct_link({padded}, {"-arch=sm_90"});
    for (const char* route : {"default", "nvjitlink"})
      expect_same_meaning(must(linker_for(route).link({padded}, relocatable(jw::sm(90)))).code(), vendors);
  }
}

TEST_CASE("ptxas's threads do not change code that LTO has made, whatever it calls") {
  std::string source = kernels_that_compute("apart(a) + pow((double)a, (double)b) / b", "__launch_bounds__(1024)");
  source = cat({"__device__ const char filler[] = \"", std::string(8 * large, 'x'),
                "\";\n__device__ __noinline__ float apart(float x) { return sinf(x) / filler[int(x)]; }\n", source});
  const jw::compiled_source ir = must(linker().compile({"m.cu", source}, jw::code_kind::ltoir, jw::sm(90)));
  const jw::bytes ours = must(linker_for("nvjitlink").link({ir.code()}, jw::sm(90))).code();
  REQUIRE(contains(ours.view(), "-split-compile"));
  // The command line's nvJitLink is one that no other test has used.
  const scratch folder;
  folder.write("m.ltoir", ir.content().view());
  REQUIRE(run_cli({"link", "--no-cache", "--toolkit", toolkit_root(), "--arch", "sm_90", "--backend", "nvjitlink",
                   "--ptxas-flag", "--split-compile=1", "-o", "plain.cubin", "m.ltoir"},
                  folder.path())
              .status == 0);
  expect_same_meaning(ours, must(jw::detail::os::read_file(folder.path("plain.cubin"))));
}

TEST_CASE("shared state on the newest release" * needs_other_toolkits()) {
  const jw::ptx padded{"m.ptx", inflated(input_bytes("state.ptx").view())};
  for (const int target : {80, 90, 120}) {
    const jw::linked_image image = must(linker(newest_config()).link({padded}, relocatable(jw::sm(target))));
    CHECK(pieces_in(image) >= 12);
    expect_same_meaning(image.code(), direct_link({padded}, {cat({"-arch=sm_", target})}, newest_config()));
  }
}

TEST_CASE("many tiny inputs are compiled in batches, to the vendor's code") {
  const auto unit = [](int i) {
    const std::string bounds = i % 8 == 2 ? "__launch_bounds__(1024) " : "";
    const std::string body = i % 4 == 0   ? cat({"*p = f", i + 1, "(*p);"})
                             : i % 4 == 1 ? cat({"printf(\"unit ", i, "\");"})
                             : i % 4 == 2 ? "*p = 1.0 / *p;"
                                          : "own += *p;";
    const jw::cuda_source source{
        cat({"u", i, ".cu"}),
        cat({i % 4 == 3 ? "static __device__ float own;\n" : "", "__device__ float f", i + 1, "(float);\n",
             i % 4 == 1 ? cat({"__device__ float f", i, "(float x) { return x * ", i, "; }\n"}) : "",
             "__global__ void ", bounds, "k", i, "(float* p) { ", body, " }"})};
    return must(linker().compile(source, jw::code_kind::ptx, jw::sm(90))).code();
  };
  std::vector<jw::linkable_code> units(80, jw::ptx{""});
  for (std::size_t i = 0; i < units.size(); ++i) units[i] = unit(static_cast<int>(i));
  const jw::linked_image image = must(linker().link(units, jw::sm(90)));
  const auto& steps = image.plan().steps;
  CHECK(std::count_if(steps.begin(), steps.end(),
                      [](const jw::timed_step& one) { return one.step == jw::link_step::compile_piece; }) < 40);
  const cubin_facts ours(image.code().view());
  const cubin_facts vendors(direct_link(units, {"-arch=sm_90"}).view());
  REQUIRE(ours.kernels.size() == units.size());
  for (const std::string& function : vendors.reachable) {
    if (function != "vprintf") CHECK(ours.values.at({"code", function}) == vendors.values.at({"code", function}));
  }

  units[41] = module_of("bad.ptx", kernel_text("bad", 1, "wrong;\n"));
  units[40] = module_of("good.ptx", kernel_text("good"));
  expect_error(linker().link(units, jw::sm(90)), jw::error_kind::compile_failed, {"bad.ptx:8"});
}

}  // namespace test::backend_differential_test
