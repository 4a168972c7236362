// Each option is honoured, refused, or draws a warning.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"

namespace test::link_options_test {

template <class Change>
jw::result<jw::linked_image> link_with(const jw::code_library& inputs, Change change, const char* route = "default") {
  jw::link_options options(jw::sm(90));
  change(options);
  return linker_for(route).link(inputs, options);
}

std::string variables_of(const jw::linked_image& image) {
  std::string names;
  for (const auto& one : meaning_of(image.code()))
    names += jw::detail::starts_with(one.first, "variable ") ? one.first.substr(8) : "";
  return names;
}

TEST_CASE("code options give the machine code that they give nvJitLink, on every route") {
  using change = void (*)(jw::link_options&);
  const std::pair<change, const char*> cases[] = {
      {[](jw::link_options& o) { o.optimize = false; }, "-O0"},
      {[](jw::link_options& o) { o.debug = true; }, "-g"},
      {[](jw::link_options& o) { o.line_info = true; }, "-lineinfo"},
      {[](jw::link_options& o) { o.max_registers = 24; }, "-maxrregcount=24"},
      {[](jw::link_options& o) { o.ptxas_flags = {"-O1"}; }, "-Xptxas=-O1"},
      {[](jw::link_options& o) { o.linker_flags = {"-Xptxas=-dlcm=cg"}; }, "-Xptxas=-dlcm=cg"}};
  for (const auto& [set, flag] : cases) {
    const jw::bytes reference = direct_link({input("state-lineinfo.ptx")}, {"-arch=sm_90", flag});
    for (const char* route : {"nvjitlink", "staged<ptxas, nvjitlink>", "staged<ptxas, nvlink>"}) {
      INFO(cat({flag, " on ", route}));
      jw::link_options options = relocatable(jw::sm(90));
      set(options);
      expect_same_meaning(must(linker_for(route).link({input("state-lineinfo.ptx")}, options)).code(), reference);
    }
  }
}

TEST_CASE("floating-point options change LTO-IR and source, and warn for PTX") {
  const jw::cuda_source source{
      "f.cu",
      R"(extern "C" __global__ void f(float* p) { p[0] = p[1] / p[2] + sqrtf(p[3]); p[4] = p[5] * p[6] + p[7]; })"};
  const jw::linkable_code ir = must(linker().compile(source, jw::code_kind::ltoir, jw::sm(90))).code();
  for (const auto& [field, value] : {std::pair(&jw::link_options::ftz, true),
                                     {&jw::link_options::precise_division, false},
                                     {&jw::link_options::precise_sqrt, false},
                                     {&jw::link_options::fma, false}}) {
    const auto set = [field = field, value = value](jw::link_options& o) { o.*field = value; };
    for (const jw::linkable_code& code : {ir, jw::linkable_code(source)}) {
      const jw::linked_image image = must(link_with({code}, set));
      const bool changed = meaning_of(image.code()) != meaning_of(must(linker().link({code}, jw::sm(90))).code());
      CHECK(changed == (field != &jw::link_options::precise_sqrt || code.index() != ir.index()));
      CHECK(changed == warnings_of(image).empty());
    }
    expect_words(warnings_of(must(link_with({input("alone.ptx")}, set))), {"alone.ptx", "cannot reach"});
  }
  expect_words(warnings_of(must(link_with({input("alone.cubin")}, [](auto& o) { o.max_registers = 64; }))),
               {"alone.cubin", "max_registers"});
}

TEST_CASE("an option that can have no effect draws a warning or is refused") {
  const jw::cuda_source source{"k.cu", "__device__ int total; __global__ void k() { ++total; }"};
  expect_words(warnings_of(must(link_with({input("alone.ptx")}, [](auto& o) { o.source.defines = {"A"}; }))),
               {"no CUDA source"});
  CHECK(warnings_of(must(link_with({source}, [](auto& o) { o.source.defines = {"A"}; }))).empty());
  expect_words(warnings_of(must(link_with({source}, [](auto& o) { o.variables = {"totl"}; }))),
               {"no input has a variable named 'totl'"});
  CHECK(warnings_of(must(link_with({source}, [](auto& o) { o.variables = {"total"}; }))).empty());
  CHECK(must(link_with({source}, [](auto& o) { o.lto_only = true; })).plan().lto);

  jw::link_options options(jw::sm(90));
  options.max_registers = 32;
  CHECK(must(linker().compile(source, jw::code_kind::cubin, options)).warnings().empty());
  options.kernels = {"k"};
  const jw::compiled_source compiled = must(linker().compile(source, jw::code_kind::ptx, options));
  expect_words(to_string(compiled.warnings().at(0)), {"k.cu", "kernels, max_registers"});
  expect_error(linker().link_each({source}, {jw::sm(80)}, jw::sm(90)), jw::error_kind::bad_option,
               {"sm_90", "list of targets"});
}

TEST_CASE("split_compile_extended is held to four threads, with a warning") {
  for (const auto& [asked, given] : {std::pair(0U, 4U), {2U, 2U}, {4U, 4U}, {16U, 4U}}) {
    jw::link_job job{config(), {}, jw::sm(90), true, {}};
    job.options.split_compile_extended = asked;
    const std::vector<std::string> flags = jw::detail::nvjitlink_flags(job, jw::cuda(13, 2), false);
    CHECK(jw::detail::is_listed(flags, cat({"-split-compile-extended=", given})));
    const auto set = [asked = asked](jw::link_options& o) { o.split_compile_extended = asked; };
    CHECK(contains(warnings_of(must(link_with({input("alone.ltoir")}, set))), "held to 4") == (asked != given));
  }
}

TEST_CASE("kernels are kept by exact name, with the variables that only the host uses") {
  const jw::cuda_source source{"k.cu", R"(__device__ int host_only; extern "C" __global__ void k(int* p) { *p = 1; }
                                          extern "C" __global__ void k2(int* p) { *p = 2; })"};
  const auto only_k = [](jw::link_options& o) { o.kernels = {"k"}; };
  for (const char* route : {"default", "staged<ptxas, nvlink>", "whole_program<ptxas>"}) {
    const jw::linked_image image = must(link_with({source}, only_k, route));
    CHECK(kernel_names(image) == "k");
    CHECK(variables_of(image) == " host_only");
  }
  for (const jw::code_kind form : {jw::code_kind::cubin, jw::code_kind::ltoir}) {
    const jw::linked_image image = must(link_with({must(linker().compile(source, form, jw::sm(90))).code()}, only_k));
    CHECK(contains(warnings_of(image), "'k2' was not asked for") == (form == jw::code_kind::cubin));
    CHECK(variables_of(image) == " host_only");
  }
  // What only an unwanted kernel lacks is no error.
  must(link_with({source, input("caller.ptx")}, only_k));
}

TEST_CASE("naming variables keeps the kernels, and unused variables can be removed") {
  for (const char* route : {"default", "staged<ptxas, nvlink>"}) {
    CHECK(kernel_names(
              must(link_with({input("alone.ptx")}, [](auto& o) { o.variables = {"anything"}; }, route))) == "fill");
  }
  const jw::code_library flags{input("cases/lto-drops-symbols/flags.ltoir")};
  CHECK(contains(variables_of(must(link_with(flags, [](auto&) {}))), "host_only"));
  CHECK(
      !contains(variables_of(must(link_with(flags, [](auto& o) { o.remove_unused_variables = true; }))), "host_only"));
}

TEST_CASE("LTO is switched on by the inputs, and asking for it without LTO-IR still links") {
  CHECK(must(linker().link({input("caller.cubin"), input("callee-lto.fatbin")}, jw::sm(90))).plan().lto);
  CHECK(!must(linker_for("nvlink").link({input("caller.cubin"), input("callee-lto.fatbin")}, jw::sm(90))).plan().lto);
  expect_words(warnings_of(must(link_with({input("alone.ptx")}, [](auto& o) { o.lto = true; }))), {"no LTO-IR"});
  CHECK(kernel_names(must(link_with({input("alone.ltoir")}, [](auto& o) { o.split_compile = 2; }))) == "fill");
  CHECK(kernel_names(must(link_with({input("alone.ltoir")}, [](auto& o) { o.split_compile_extended = 2; }))) == "fill");
  CHECK(contains(must(link_with(
                          {input("alone.ptx")}, [](auto& o) { o.verbose = true; }, "nvjitlink"))
                     .info_log(),
                 "Function properties for 'fill'"));
  CHECK(contains(must(link_with({input("alone.ltoir")}, [](auto& o) { o.time = true; })).info_log(), "time"));
}

TEST_CASE("PTX output needs LTO-IR, or leaves the rest out when told to") {
  const auto to_ptx = [](jw::link_options& o) { o.output = jw::output_kind::ptx; };
  expect_error(link_with({input("caller.ltoir"), input("callee.cubin")}, to_ptx), jw::error_kind::bad_option,
               {"callee.cubin", "lto_only"});
  const jw::linked_image image =
      must(link_with({input("caller.ltoir"), input("callee.cubin")}, [&](auto& o) { to_ptx(o), o.lto_only = true; }));
  CHECK(image.kind() == jw::output_kind::ptx);
  CHECK(kernel_names(image) == "fill");
  expect_words(image.code().view(), {".extern .func", "twice"});
  expect_words(warnings_of(image), {"callee.cubin", "left out"});
}

TEST_CASE("what cannot be honoured is refused by name") {
  const jw::code_library code{input("alone.ptx")};
  expect_error(link_with(code, [](auto& o) { o.linker_flags = {"-r"}; }), jw::error_kind::bad_option,
               {"-r", "wrong code"});
  expect_error(link_with(code, [](auto& o) { o.linker_flags = {"-maxrregcount=32"}; }), jw::error_kind::bad_option,
               {"max_registers"});
  expect_error(link_with(code, [](auto& o) { o.linker_flags = {"-nonsense"}; }), jw::error_kind::bad_option,
               {"-nonsense"});
  expect_error(link_with(code, [](auto& o) { o.max_registers = 999; }), jw::error_kind::bad_option, {"999"});
  expect_error(link_with(code, [](auto& o) { o.kernels = {""}; }), jw::error_kind::bad_option, {"kernels"});
  expect_error(link_with(code, [](auto& o) { o.target = jw::sm(0); }), jw::error_kind::unsupported_arch, {"sm_0"});
  expect_error(link_with(
                   code, [](auto& o) { o.time = true; }, "staged<ptxas, nvlink>"),
               jw::error_kind::bad_option, {"nvlink", "time"});
  expect_error(link_with(
                   code, [](auto& o) { o.variables = {"v"}; }, "whole_program<ptxas>"),
               jw::error_kind::bad_option, {"variables"});
  for (const char* route : {"nvjitlink", "staged<ptxas, nvjitlink>", "whole_program<ptxcompiler>"}) {
    expect_error(link_with(
                     code, [](auto& o) { o.ptxas_flags = {"--nonsense"}; }, route),
                 jw::error_kind::bad_option, {"nonsense"});
  }
}

TEST_CASE("one set of inputs links for several targets, each once") {
  jw::linker_config counting = config();
  int started = 0;
  counting.events = [&started](const jw::event& news) {
    started += news.kind == jw::event_kind::compile_started ? 1 : 0;
  };
  const auto images = must(linker(counting).link_each({module_of("k", kernel_text("k"))},
                                                      {jw::sm(80), jw::sm(120, jw::arch_suffix::a), jw::sm(80)}));
  REQUIRE(images.size() == 3);
  CHECK(started == 2);
  for (const jw::linked_image& image : images)
    CHECK(must(jw::inspect(jw::cubin{image.code()})).entries.at(0).target == image.target());
  expect_error(linker().link_each({input("alone.ptx")}, {}), jw::error_kind::bad_option, {"empty"});
}

}  // namespace test::link_options_test
