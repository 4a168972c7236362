// Where a module is cut, and what its pieces say.
#include <set>

#include "jitweld/detail/code/cut/emit.hpp"
#include "jitweld/detail/code/cut/split.hpp"
#include "jitweld/detail/code/ptx/parser.hpp"
#include "jitweld/detail/code/ptx/prune.hpp"
#include "tests/support/texts.hpp"

namespace test::inspect_ptx_split_test {

using namespace jw::detail;

ptx_module parse(const std::string& body) { return must(ptx_parser::parse("m", ptx_text(body))); }

const cut_rules with_stubs{true};

std::vector<std::string> pieces_in_order(const std::string& body, const cut_rules& rules = {}) {
  const ptx_module source = parse(body);
  const ptx_cut cut = ptx_cutter::cut(source, rules);
  const ptx_piece_writer writer(source, cut);
  std::vector<std::string> texts;
  for (const cut_piece& piece : cut.pieces) texts.push_back(writer.write(piece).text);
  return texts;
}

std::set<std::string> pieces_of(const std::string& body) {
  const std::vector<std::string> texts = pieces_in_order(body);
  return {texts.begin(), texts.end()};
}

std::string two_kernels(const std::string& use, const std::string& bounds = {}) {
  return replace_all(kernel_text("a", 1, use, large), "out)", "out)" + bounds) + kernel_text("b", 2, use, large);
}

// Why two kernels that both do `use` stay together; "apart" if they do not.
std::string fate(const std::string& shared, const std::string& use, const std::string& bounds = {},
                 const cut_rules& rules = {}) {
  const ptx_module source = parse(shared + two_kernels(use, bounds));
  const ptx_cut cut = ptx_cutter::cut(source, rules);
  for (const cut_piece& piece : cut.pieces) {
    const auto is_kernel = [&source](std::uint32_t i) {
      return source.table.symbols[i].kind == jw::symbol_kind::kernel;
    };
    if (std::count_if(piece.home.begin(), piece.home.end(), is_kernel) == 2) return join(cut.notes);
  }
  return "apart";
}

TEST_CASE("visible variables and weak functions cross pieces") {
  CHECK(fate(".visible .global .u32 v;", "st.global.u32 [v], 1;") == "apart");
  CHECK(fate(".visible .const .u32 v;", "ld.const.u32 %r, [v];") == "apart");
  CHECK(fate(".weak .func f() { ret; }", "call f;") == "apart");
  CHECK(fate(".extern .func f();", "call f;") == "apart");
}

TEST_CASE("static variables, strings, stateless functions and dynamic shared memory keep no kernels together") {
  CHECK(fate(".global .u32 v;", "st.global.u32 [v], 1;") == "apart");
  CHECK(fate(".global .b8 $str$1[2] = {65};", "mov.u64 %p, $str$1;") == "apart");
  CHECK(fate(".visible .func f() { ret; }", "call f;") == "apart");
  CHECK(fate(".extern .shared .align 4 .b8 d[];", "st.shared.u32 [d], 1;") == "apart");
}

TEST_CASE("a copy of a function is static, and a stub carries the launch bounds of its other callers") {
  const std::vector<std::string> pieces =
      pieces_in_order(".visible .func f() { ret; }\n" + two_kernels("call f;", " .maxntid 1024"), with_stubs);
  REQUIRE(pieces.size() == 2);
  expect_words(pieces[0], {".visible .func f()", ".entry a"});
  expect_words(pieces[1], {"\n.func f()", ".entry b", ".entry $0$0() .maxntid 1024"});
}

TEST_CASE("what cannot be shown safe keeps its users together, and says why") {
  expect_words(fate(".global .u32 v;", "st.global.u32 [v], 1;", {}, {false, {0}}), {"'v'", "static"});
  expect_words(fate(".weak .shared .u32 v;", "st.shared.u32 [v], 1;"), {"shared memory"});
  expect_words(fate(".visible .func f() { ret; }", "call f;", " .maxntid 1024"), {"'f'", "registers"});
  expect_words(fate(".func f() { call f; ret; }", "call f;"), {"'f'", "recursive"});
  expect_words(fate(".weak .func f() { .shared .u32 s; ret; }", "call f;"), {"shared memory"});
  expect_words(fate(".weak .func f() { ret; } .weak .func g(); .alias g, f;", "call g;"), {"alias"});
  expect_words(fate(".visible .global .texref t;", "mov.u64 %p, t;"), {"texture"});
  CHECK(contains(parse(".section .debug_info { .b8 1 }").indivisible, "debug"));
}

TEST_CASE("a variable is defined in one piece, and declared in the others") {
  int definitions = 0;
  int declarations = 0;
  const std::string use = "st.global.u32 [v], 1;";
  for (const std::string& piece :
       pieces_of(".visible .global .u32 v = 3;" + kernel_text("a", 1, use, large) + kernel_text("b", 2, use, large))) {
    definitions += contains(piece, ".visible .global .u32 v = 3;") ? 1 : 0;
    declarations += contains(piece, ".extern .global .u32 v;") ? 1 : 0;
  }
  CHECK(definitions == 1);
  CHECK(declarations == 2);
}

TEST_CASE("a piece does not change when the producer renumbers") {
  const auto numbered = [](int n) {
    const std::string body =
        cat({".local .b8 __local_depot", n, "[8];\n.loc ", n, " 5 1, function_name $L__info_string", n, ", inlined_at ",
             n, " 9 2\n$L__BB", n, "_1: { // callseq ", n, "\nprototype_", n,
             ": .callprototype _ (); mov.u64 %p, $str$", n, "; }\n"});
    return cat({".global .b8 $str$", n, "[2] = {65};\n", kernel_text("k", 1, body, large), ".file ", n,
                " \"k.cu\"\n.file 99 \"unused\"\n", ".section .debug_str {\n$L__info_string", n,
                ": .b8 102,0\n$L__info_string99: .b8 1,0\n}\n"});
  };
  const std::set<std::string> pieces = pieces_of(numbered(1));
  CHECK(pieces == pieces_of(numbered(17)));
  expect_words(*pieces.begin(), {".file 1 \"k.cu\"", ".b8 102,0"});
  CHECK(!contains(*pieces.begin(), "unused"));
}

TEST_CASE("a real name that looks like a counter is kept") {
  CHECK(contains(*pieces_of(kernel_text("prototype_7", 1, {}, large)).begin(), "prototype_7"));
}

TEST_CASE("small kernels are batched, and an edit changes few batches") {
  const auto many = [](int skipped) {
    std::string body;
    for (int i = 0; i < 400; ++i) body += i == skipped ? "" : kernel_text(cat({"k", i}), i);
    return pieces_of(body);
  };
  const std::set<std::string> whole = many(-1);
  CHECK(whole.size() > 8);
  CHECK(whole.size() < 100);
  const std::set<std::string> edited = many(3);
  CHECK(std::count_if(edited.begin(), edited.end(),
                      [&whole](const std::string& piece) { return whole.count(piece) == 0; }) == 1);
}

TEST_CASE("a piece's lines map back to the module's") {
  const ptx_module source =
      parse(kernel_text("a", 1, {}, large) + "// note\n" + kernel_text("b", 2, "/*\n*/ marked;\n", large));
  const ptx_piece piece = ptx_piece_writer(source, ptx_cutter::cut(source)).write({{1}});
  CHECK(source_line(piece.runs, source.text.view(), line_at(piece.text, piece.text.find("marked"))) ==
        line_at(source.text.view(), source.text.view().find("marked")));
}

TEST_CASE("pruning keeps variables, what is reached, and line numbers") {
  const ptx_module source = parse(".global .u32 host;\n.func f() { ret; }\n.func g() { ret; }\n" +
                                  kernel_text("a", 1, "call f;") + kernel_text("b", 2, "call g;"));
  const std::string pruned = std::string(prune_ptx(source, {false, false, false, false, true}).value().text.view());
  expect_words(pruned, {"host", "g()", "entry b"});
  CHECK(!contains(pruned, "f()"));
  CHECK(!contains(pruned, "entry a"));
  CHECK(line_at(pruned, pruned.size()) == line_at(source.text.view(), source.text.size()));
}

}  // namespace test::inspect_ptx_split_test
