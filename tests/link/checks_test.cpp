// The checks around a link, on every nvJitLink and on the other linkers.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"

namespace test::link_checks_test {

constexpr const char* calls_f =
    ".extern .func f(.param .b32 x);\n.visible .entry k() { .param .b32 x; call f, (x); ret; }";
constexpr const char* defines_f = ".visible .func f(.param .b32 x) { ret; }";

void check_symbols(const jw::any_linker& with) {
  const auto link = [&with](words bodies) {
    jw::code_library::builder inputs;
    char name = 'a';
    for (const std::string_view body : bodies) inputs.add(module_of(std::string(1, name++) + ".ptx", body));
    return with.link(inputs.build(), jw::sm(80));
  };
  const std::string kernel = kernel_text("main");
  CHECK(kernel_names(must(link({calls_f, defines_f, defines_f}))) == "k");
  expect_error(link({calls_f}), jw::error_kind::undefined_symbol, {"a.ptx", "'f'"});
  expect_error(link({calls_f, ".func f(.param .b32 x) { ret; }"}), jw::error_kind::undefined_symbol,
               {"b.ptx", "static"});
  expect_error(link({calls_f, defines_f, ".visible .func f(.param .b32 y) { ret; }"}), jw::error_kind::duplicate_symbol,
               {"'f'", "b.ptx", "c.ptx"});
  expect_error(link({kernel + ".visible .global .u32 v;", ".visible .global .u32 v = 1;"}),
               jw::error_kind::duplicate_symbol, {"variable 'v'"});
  expect_error(link({calls_f, ".visible .func f(.param .f32 x) { ret; }"}), jw::error_kind::prototype_mismatch,
               {"(b32) -> void", "(f32) -> void"});
  expect_error(link({".extern .func f(.reg .pred p, .reg .b32 x);\n.visible .entry k() { .reg .pred p; .reg .b32 x; "
                     "call f, (p, x); }",
                     ".visible .func f(.reg .pred p, .reg .b64 x) { ret; }"}),
               jw::error_kind::prototype_mismatch, {"(?, b32)", "(?, b64)"});
  expect_error(link({calls_f, ".visible .global .u32 f;"}), jw::error_kind::prototype_mismatch,
               {"a function", "a global variable"});
  expect_error(link({kernel + ".weak .global .b8 v[8];", ".weak .global .b8 v[16];"}),
               jw::error_kind::prototype_mismatch, {"8 bytes", "16 bytes"});
  expect_error(link({kernel + ".extern .global .b8 v[8];", ".visible .const .b8 v[8];"}),
               jw::error_kind::prototype_mismatch, {"constant"});
  expect_error(link({kernel + ".extern .func f();\n.func g() { call f; ret; }\n.visible .global .u64 table = g;"}),
               jw::error_kind::undefined_symbol, {"'f'"});
  must(link({kernel + ".extern .global .u32 idle;"}));

  expect_error(link({kernel + ".extern .global .u32 v;", ".visible .global .attribute(.managed) .u32 v;"}),
               jw::error_kind::prototype_mismatch, {"managed"});
  expect_error(link({calls_f, ".visible .func f(.param .b16 x, .param .b64 y) { ret; }"}),
               jw::error_kind::prototype_mismatch, {"'f'"});
  expect_error(link({kernel + ".common .global .b8 v[8];", ".visible .global .b8 v[] = {1, 2};"}),
               jw::error_kind::prototype_mismatch, {"8 bytes", "2 bytes"});
  expect_error(link({kernel + ".global .u32 v<2>;", kernel}), jw::error_kind::duplicate_symbol, {"'main'"});
  expect_error(
      link({kernel + ".visible .func a(.param .b32 x) { ret; } .weak .func f(.param .b32 x); .alias f, a;", defines_f}),
      jw::error_kind::duplicate_symbol, {"'f'"});
  expect_words(warnings_of(must(link({".entry k() { ret; }", ".entry k() { trap; }"}))), {"static kernel 'k'"});
  const std::string managed = ".global .attribute(.managed) .u32 v;\n";
  expect_words(warnings_of(must(link({managed + kernel_text("a", 1, "st.global.u32 [v], 1;"),
                                      managed + kernel_text("b", 1, "st.global.u32 [v], 2;")}))),
               {"static managed variable 'v'"});

  // The vendor takes all of these.
  must(link({jw::detail::replace_all(calls_f, "x);\n", "x)\n"), defines_f}));
  must(link({kernel + ".extern .func missing();\n.visible .func unreached() { call missing; ret; }"}));
  must(link({kernel + ".extern .func f(.param .b64 x);", defines_f}));
  must(link({".extern .func f();\n" + kernel_text("main", 7, ".reg .b32 f; mov.b32 f, 1;\n")}));
  must(link({calls_f, ".weak .func f(.param .b32 x) { trap; }", defines_f}));
  must(link({kernel + ".common .global .b8 v[8];", ".common .global .b8 v[16];"}));
  must(link({kernel + ".global .u32 v; .func f() { ret; }", ".global .u64 v; .func f(.param .b32 x) { ret; }"}));
  must(
      link({".extern .shared .b8 dynamic[];\n.extern .func free(.param .b64 p);\n"
            ".visible .entry k() { .param .b64 p; st.shared.u8 [dynamic], 1; call free, (p); ret; }"}));
}

TEST_CASE("symbols are checked on every route") {
  for (const char* route : {"default", "staged<ptxcompiler, nvjitlink>", "staged<ptxas, nvlink>"}) {
    INFO(std::string(route));
    check_symbols(linker_for(route));
  }
}

TEST_CASE("symbols are checked on every nvJitLink" * needs_other_toolkits()) {
  for (const std::string& release : nvjitlink_releases) {
    INFO(release);
    check_symbols(linker_for("nvjitlink", config_with(release)));
  }
}

TEST_CASE("limits that old releases miss, or tell only stderr, are named" * needs_other_toolkits()) {
  const scratch folder;
  folder.write("heavy.ptx",
               ptx_text(jw::detail::after(input_bytes("cases/max-registers/heavy.ptx").view(), ".address_size 64")));
  REQUIRE(run({other_toolkit("programs-12.0/bin/ptxas"), "-c", "-arch=sm_80", "heavy.ptx", "-o", "heavy.cubin"},
              folder.path())
              .status == 0);
  for (const std::string& release : nvjitlink_releases) {
    INFO(release);
    const jw::any_linker with = linker_for("nvjitlink", config_with(release));
    const jw::linkable_code heavy = must(jw::read_code(folder.path("heavy.cubin")));
    const auto capped = with.link({input("cases/max-registers/capped.ptx"), heavy}, jw::sm(80));
    expect_error(capped, jw::error_kind::register_limit, {"32"});
    const auto greedy = with.link(
        {module_of(
             "a",
             ".extern .func f();\n.visible .entry k() { .shared .b8 s[30000]; st.shared.u8 [s], 1; call f; ret; }"),
         module_of("b", ".visible .func f() { .shared .b8 t[30000]; st.volatile.shared.u8 [t], 1; ret; }")},
        jw::sm(80));
    REQUIRE(!greedy);
    CHECK((greedy.error().kind() == jw::error_kind::limit_exceeded ||
           contains(greedy.error().message(), "standard error")));
  }
}

TEST_CASE("every release links old PTX, also from a container, and refuses newer binaries unseen" *
          needs_other_toolkits()) {
  for (const std::string& release : nvjitlink_releases) {
    INFO(release);
    const jw::any_linker with = linker_for("nvjitlink", config_with(release));
    const jw::linked_image image = must(with.link({input("cases/binary-newer-than-linker/both.fatbin")}, jw::sm(80)));
    const bool is_older = release < "13.2";
    expect_words(image.plan().explain(), {"nvJitLink " + release, is_older ? "took PTX" : "took a cubin"});
    const char* same =
        is_older ? "cases/binary-newer-than-linker/fill.ptx" : "cases/binary-newer-than-linker/both.fatbin";
    expect_same_meaning(image.code(), direct_link({input(same)}, {"-arch=sm_80"}, config_with(release)));
    if (!is_older) continue;
    for (const char* name : {"alone.cubin", "alone.o", "alone.a", "alone.ltoir", "alone.ptx"}) {
      expect_error(with.link({input(name)}, jw::sm(90)), jw::error_kind::input_too_new, {name, "13.2", release});
    }
    const jw::linked_image lowered = must(with.make_loadable({"alone.ptx", input_bytes("alone.ptx")}, jw::sm(90)));
    expect_words(warnings_of(lowered), {"alone.ptx", "lowered from 9.2"});
  }
}

TEST_CASE("a failure of the whole link names six inputs, and says so only if there are more") {
  jw::link_job job{config(), {}, jw::sm(90), false, {}};
  for (const char* name : {"a", "b", "c", "d", "e", "f", "f"}) job.units.push_back({name, {}, {}, nullptr});
  CHECK(jw::detail::subject_of(job) == "a, b, c, d, e, f");
  job.units.push_back({"g", {}, {}, nullptr});
  CHECK(jw::detail::subject_of(job) == "a, b, c, d, e, f and the rest");
}

TEST_CASE("LTO-IR of an older major version links, with a warning" * needs_other_toolkits()) {
  const auto old = must(linker(config_under(other_toolkit("wheels-cu12")))
                            .compile({"old.cu", input_bytes("alone.cu")}, jw::code_kind::ltoir, jw::sm(90)));
  const jw::linked_image image = must(linker().link({old.code()}, jw::sm(90)));
  CHECK(image.plan().considered.back().level == jw::support::unguaranteed);
  expect_words(warnings_of(image), {"old.cu", "CUDA 12"});
}

TEST_CASE("a managed variable is the same in PTX and in a cubin") {
  const auto managed = must(linker().compile({"m.cu", "__managed__ int v;"}, jw::code_kind::cubin, jw::sm(90))).code();
  must(linker().link({managed, module_of("a", kernel_text("k") + ".extern .global .attribute(.managed) .u32 v;")},
                     jw::sm(90)));
  expect_error(linker().link({managed, module_of("a", kernel_text("k") + ".extern .global .u32 v;")}, jw::sm(90)),
               jw::error_kind::prototype_mismatch, {"managed"});
}

TEST_CASE("conflicts are found inside containers") {
  expect_error(linker().link({input("both.a"), input("callee.ptx")}, jw::sm(90)), jw::error_kind::duplicate_symbol,
               {"twice", "both.a(a_member_with_a_long_name.o)"});
  expect_error(linker().link({input("caller.a"), module_of("wide.ptx", ".visible .func twice(.param .b64 x) { ret; }")},
                             jw::sm(90)),
               jw::error_kind::prototype_mismatch, {"caller.a(caller.o)", "wide.ptx"});
  CHECK(kernel_names(must(linker().link({input("both.a"), input("callee.o"), input("caller.a")}, jw::sm(90)))) ==
        "fill");
}

TEST_CASE("LTO-IR is listed as unchecked, and an error in the log of a successful link is a failure") {
  const jw::linked_image image = must(linker().link({input("caller.ptx"), input("callee.ltoir")}, jw::sm(90)));
  CHECK(image.unchecked() == std::vector<std::string>{"callee.ltoir"});
  CHECK(image.plan().lto);
  expect_error(linker().link({input("caller.ptx"), input("callee.ltoir"), input("callee.cubin")}, jw::sm(90)),
               jw::error_kind::duplicate_symbol, {"twice"});
}

TEST_CASE("a lone finished cubin passes through, and host code alone is an error") {
  const jw::linked_image image = must(linker().link({input("cases/not-relocatable/whole.cubin")}, jw::sm(86)));
  CHECK(image.code() == input_bytes("cases/not-relocatable/whole.cubin"));
  CHECK(image.plan().route == "pass-through");
  jw::link_options trimming(jw::sm(80));
  trimming.remove_unused_variables = true;
  expect_words(warnings_of(must(linker().link({input("cases/not-relocatable/whole.cubin")}, trimming))),
               {"remove_unused_variables"});
  expect_error(linker().link({input("cases/wrong-kind-of-file/host.o")}, jw::sm(80)), jw::error_kind::bad_input,
               {"host.o", "no device code"});
}

TEST_CASE("the vendor's log becomes diagnostics with input and line, however the text was saved") {
  const std::string text =
      ptx_text(large_kernels(2) + kernel_text("bad", 1, "add.wrong %p, 1;\nmov.u32 %nothing, 1;\n"));
  for (const char* route : {"nvjitlink", "default", "staged<ptxcompiler, nvjitlink>"}) {
    const auto linked = linker_for(route).link(
        {module_of("good.ptx", kernel_text("good")),
         jw::ptx{"bad.ptx", "\xEF\xBB\xBF#line 9 \"é\"\r\n" + jw::detail::replace_all(text, "\n", "\r\n")}},
        jw::sm(80));
    expect_error(linked, jw::error_kind::compile_failed, {"bad.ptx:23", ".wrong"});
    CHECK(linked.error().vendor_status() != 0);
    CHECK(contains(linked.error().log(), "line 23"));
    const std::vector<jw::diagnostic>& notes = linked.error().diagnostics();
    CHECK(std::any_of(notes.begin(), notes.end(),
                      [](const jw::diagnostic& note) { return note.input == "bad.ptx" && note.line == 24; }));
  }
}

TEST_CASE("kernels report registers, memory and spills") {
  const jw::cuda_source source{"heavy.cu", R"(extern "C" __global__ void heavy(float* p) {
    __shared__ float s[100]; float a[64], t = 0;
    _Pragma("unroll") for (int i = 0; i < 64; ++i) a[i] = p[i];
    s[threadIdx.x] = a[3]; __syncthreads();
    _Pragma("unroll") for (int i = 0; i < 64; ++i) p[i] = t += a[i] * a[63 - i] + s[i]; })"};
  for (const int number : {80, 90, 120}) {
    jw::link_options options(jw::sm(number));
    options.max_registers = 32;
    const jw::kernel_info kernel = must(linker().link({source}, options)).kernels().at(0);
    CHECK(kernel.registers == 32);
    CHECK(kernel.shared_bytes == 400);
    CHECK(kernel.constant_bytes > 8);
    CHECK(kernel.local_bytes > 0);
    CHECK(kernel.spill_store_bytes.value() > 0);
    CHECK(kernel.spill_load_bytes.value() > 0);
  }
  CHECK(!must(linker().link({input("alone.cubin")}, jw::sm(90))).kernels().at(0).spill_store_bytes);
}

}  // namespace test::link_checks_test
