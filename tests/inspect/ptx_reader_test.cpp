// Reading PTX: symbols, and text as people save it.
#include "jitweld/utility/inspect.hpp"
#include "jitweld/utility/read_code.hpp"
#include "tests/support/texts.hpp"

namespace test::inspect_ptx_reader_test {

using namespace jw::detail;

std::string listing(const jw::bytes& text) {
  const jw::code_info info = must(jw::inspect(jw::ptx{"m.ptx", text}));
  if (!info.entries.at(0).symbols) return "unreadable";
  std::string lines;
  for (const jw::symbol& one : *info.entries[0].symbols) {
    lines += cat({one.name, one.defined ? " " : " needed ", to_string(one.binding), " ",
                  before(to_string(one.kind), " "), " ", one.size, one.signature, "; "});
  }
  return lines;
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST_CASE("the header gives the ISA, the target with its suffix, and the producer") {
  const std::string text =
      "// Cuda compilation tools, release 12.8, V12.8.93\n" + ptx_text("", "8.7", "texmode_independent, sm_100a");
  const jw::entry_info entry = must(jw::inspect(jw::ptx{text})).entries.at(0);
  CHECK(entry.ptx_version == jw::isa(8, 7));
  CHECK(entry.target == jw::sm(100, jw::arch_suffix::a));
  CHECK(entry.producer == jw::cuda(12, 8));
}

TEST_CASE("every form of declaration is read") {
  CHECK(listing(ptx_text(R"(
    .extern .func (.param .align 8 .b8 r[40]) ext(.param .b32 a, .param .f64 b, .reg .b64 c);
    .weak .func w() .noreturn;
    .weak .func w() .noreturn { trap; }
    .visible .global .attribute(.managed) .align 4 .v2 .u32 m[2][0x3] = {{1, 2}, {3}};
    .common .global .b8 c[5];
    .const .f32 x = 0f3F800000, y;
    .extern .shared .align 16 .b8 dynamic[];
    .global .texref t;
    .entry k(.param .u64 .ptr .global .align 4 p) .maxntid 32, 1, 1 .pragma "nounroll"; { /* } */ ret; } // {
  )")) ==
        "ext needed strong function 0b40idl; w weak function 0v; m strong global 48; c common global 5; x local "
        "constant 4; "
        "y local constant 4; dynamic needed strong shared 0; t local texture 0; k local kernel 0; ");
}

TEST_CASE("an opcode is not a reference to a function of its name") {
  const ptx_module parsed =
      must(ptx_parser::parse("m", ptx_text(".extern .func add();\n.extern .func cta();\n.extern .func real();\n"
                                           ".entry k() { add.s32 %r, 1, 2; ld.shared::cta.u32 %r, [0]; call real; }")));
  REQUIRE(parsed.table.symbols[3].uses.size() == 1);
  CHECK(parsed.table.symbols[3].uses[0] == 2);
}

TEST_CASE("a local name hides a symbol of the module until its block ends") {
  const auto uses_f = [](std::string_view function) {
    return must(ptx_parser::parse("m", ptx_text(cat({".extern .func f();\n", function})))).table.symbols[0].used;
  };
  CHECK(!uses_f(".entry k() { .reg .b32 f; mov.b32 f, 1; }"));
  CHECK(!uses_f(".entry k() { // a comment\n.reg .b32 %a<2>, e, f; { mov.b32 f, 1; } mov.b32 f, 2; }"));
  CHECK(!uses_f(".entry k() { .local .align 4 .b8 e[4], f[4]; st.local.u32 [f], 1; }"));
  CHECK(!uses_f(".entry k(.param .b32 f) { ld.param.b32 %r, [f]; }"));
  CHECK(uses_f(".entry k() { { .reg .b32 f; } call f; }"));
  CHECK(uses_f(".entry k() { .reg .b32 f<2>; call f; }"));
  CHECK(uses_f(".entry k() { cvta .local .u64 %r, f; }"));
  CHECK(uses_f(".entry k() { p: .callprototype _ (\n.param .b32 f); call f; }"));
  CHECK(uses_f(".func g(.param .b32 f) { ret; }\n.entry k() { call f; }"));
}

TEST_CASE("looking ahead in a declaration stops at its semicolon, which keeps the reader linear") {
  for (const char* text : {".align ; .b32 x", ".attribute(;) .b32 x", ".b32 x[;]"}) {
    ptx_lexer tokens(text);
    ptx_type type;
    CHECK((read_type_and_name(tokens, type).empty() || !read_dimensions(tokens, type)));
    CHECK(tokens.end() <= std::string_view(text).find(';') + 1);
  }
}

TEST_CASE("what is not understood is left to the vendor, and what is cut short is refused") {
  CHECK(listing(ptx_text(".future_directive 3;")) == "unreadable");
  expect_error(jw::inspect(jw::ptx{"m.ptx", ptx_text("\n.entry k() { ret;")}), jw::error_kind::bad_input,
               {"m.ptx", "cut short", "line 5"});
  expect_error(jw::inspect(jw::ptx{"m.ptx", ".version 7.0\n"}), jw::error_kind::bad_input, {"m.ptx", ".target"});
  expect_error(jw::inspect(jw::ptx{"m.ptx", "int main() {}"}), jw::error_kind::bad_input, {"m.ptx", "cuda_source"});
  expect_error(jw::inspect(jw::ptx{"m.ptx", ""}), jw::error_kind::bad_input, {"m.ptx", "empty"});
}

TEST_CASE("text as people save it cleans to the same text") {
  const std::string clean = ptx_text(kernel_text("k"));
  for (const std::string& saved :
       {"\xEF\xBB\xBF" + clean, replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"),
        clean + std::string(3, '\0'), clean + "\x1A", "\xFF\xFE" + utf16(clean, false), "\xFE\xFF" + utf16(clean, true),
        utf16(clean, false) + std::string(2, '\0')}) {
    CHECK(must(clean_ptx("m", must(decode_text("m", saved)).view())) == clean);
    CHECK(listing(saved) == listing(clean));
  }
}

TEST_CASE("line markers and other alphabets go, and lines stay") {
  CHECK(must(clean_ptx("m", "#line 1 \"a\"\n# 2\n// é#\n/* #é\n*/ .file 1 \"é#\"\xC2\xA0x")) ==
        "           \n   \n// ??#\n/* #??\n*/ .file 1 \"??#\"  x");
  expect_error(clean_ptx("m.ptx", "\n.entry é"), jw::error_kind::bad_input, {"m.ptx", "line 2", "ASCII"});
  expect_error(clean_ptx("m.ptx", "\n#ifdef A\n"), jw::error_kind::bad_input, {"m.ptx", "line 2", "Preprocess"});
  expect_error(decode_text("m.ptx", std::string("\xFF\xFE\0\0.\0\0\0", 8)), jw::error_kind::bad_input, {"UTF-32"});
  CHECK(must(decode_text("m", std::string("\xFF\xFE\xE9\0\x3D\xD8\x00\xDE", 8))).view() == "é\xF0\x9F\x98\x80");
}

TEST_CASE("a NUL inside is an error with its offset") {
  std::string text = ptx_text(kernel_text("a") + kernel_text("b"));
  text[60] = '\0';
  expect_error(jw::inspect(jw::ptx{"m.ptx", text}), jw::error_kind::bad_input, {"m.ptx", "NUL", "offset 60"});
}

TEST_CASE("the kind comes from the content, and source from the extension") {
  CHECK(std::holds_alternative<jw::ptx>(jw::detect_code("really.cu", ptx_text(""))));
  CHECK(std::holds_alternative<jw::cuda_source>(jw::detect_code("K.CU", "__global__ void k() {}")));
  CHECK(std::holds_alternative<jw::archive>(jw::detect_code("x.ptx", "!<arch>\n")));
}

}  // namespace test::inspect_ptx_reader_test
