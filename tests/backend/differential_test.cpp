// A split link against a direct one: the same machine code, references, variables and memory layout.
#include "jitweld/inspect/inspect.hpp"
#include "tests/support/reference.hpp"

namespace test::backend_differential_test {

std::size_t compare(const jw::bytes& text, int target, bool line_info = false, const char* route = "default") {
  jw::link_options options(jw::sm(target));
  options.line_info = line_info;
  std::vector<std::string> flags{cat({"-arch=sm_", target})};
  if (line_info) flags.emplace_back("-lineinfo");
  const jw::linked_image image = must(linker_for(route).link({jw::ptx{"m.ptx", inflated(text.view())}}, options));
  INFO(image.plan().explain());
  CHECK(!contains(warnings_of(image), "compiled whole"));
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
  expect_words(linker().plan({jw::ptx{"s.ptx", inflated(input_bytes("state.ptx").view())}}, jw::sm(90)).explain(),
               {"private_total", "it is static"});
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
  jw::link_options options(jw::sm(target));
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

}  // namespace test::backend_differential_test
