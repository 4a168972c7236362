// What the merge of cubins refuses, and that the comparison which checks it can fail.
#include "jitweld/detail/code/merge/merge.hpp"
#include "tests/support/cubin_sections.hpp"
#include "tests/support/reference.hpp"

namespace test::exact_merge_test {

using namespace jw::detail;

const std::string variables = ".const .u32 first = 1;\n.const .u32 second = 2;\n.global .u32 x = 3;\n.global .u32 y;\n";
const std::string kernel_a = kernel_text("a", 1, ".reg .b32 r; ld.const.u32 r, [first]; st.global.u32 [x], r;");
const std::string kernel_b = kernel_text("b", 2, ".reg .b32 r; ld.const.u32 r, [second]; st.global.u32 [y], r;");

jw::bytes cubin_of(const std::string& body, const char* target = "-arch=sm_90") {
  return direct_ptxas(ptx_text(body), {target});
}

jw::result<jw::bytes> merged_with_a(const jw::bytes& piece_b) {
  return cubin_merger::merge({cubin_of(variables + kernel_a), piece_b}, {"b", "a"});
}

std::string with_byte_changed(const jw::bytes& cubin, std::string_view section, std::size_t offset, char bits) {
  const std::string_view data = must(read_elf("cubin", cubin.view())).section(section);
  REQUIRE(offset < data.size());
  std::string changed(cubin.view());
  char& byte = changed[static_cast<std::size_t>(data.data() - cubin.data()) + offset];
  byte = static_cast<char>(byte ^ bits);
  return changed;
}

void expect_refusal(const jw::result<jw::bytes>& merged, std::string_view cause) {
  expect_error(merged, jw::error_kind::link_failed, {cause});
}

TEST_CASE("the comparison finds a fault that is planted in any section") {
  const jw::bytes reference = cubin_of(variables + kernel_a + kernel_b);
  const jw::bytes merged = must(merged_with_a(cubin_of(variables + kernel_b)));
  expect_same_sections(merged, reference);
  const std::pair<const char*, std::size_t> faults[] = {{".text.a", 16},
                                                        {".nv.constant3", 4},
                                                        {".nv.global.init", 0},
                                                        {".nv.info.b", 4},
                                                        {".nv.info", 8},
                                                        {".nv.compat", 2},
                                                        {".rela.nv.constant4", elf::r_sym},
                                                        {".debug_frame", 30},
                                                        {".symtab", 5 * elf::symbol_size + elf::st_size}};
  for (const auto& [section, offset] : faults) {
    const std::vector<std::string> found =
        differing_sections(with_byte_changed(merged, section, offset, 1), reference.view());
    CHECK(join(found) == section);
  }
}

TEST_CASE("pieces that differ in anything that they share are refused") {
  const auto with = [](std::string_view from, std::string_view to) {
    return merged_with_a(cubin_of(replace_all(variables, from, to) + kernel_b));
  };
  expect_refusal(with("second = 2", "second = 5"), ".nv.constant3");
  expect_refusal(with("x = 3", "x = 4"), ".nv.global.init");
  expect_refusal(with("first", "other"), "pieces differ");
  expect_refusal(
      with(".const .u32 first = 1;\n.const .u32 second = 2;", ".const .u32 second = 1;\n.const .u32 first = 2;"),
      "the symbol");
  expect_refusal(with(".global .u32 y;", ".global .u32 y;\n.global .u32 z;"), "pieces differ");
  expect_refusal(merged_with_a(cubin_of(variables + kernel_b, "-arch=sm_80")), "ELF headers");
  expect_refusal(merged_with_a(cubin_of(variables + kernel_a)), "the kernel a");
}

TEST_CASE("a section, an attribute or a kind of call that is not known is refused") {
  const jw::bytes piece = cubin_of(variables + kernel_b);
  expect_refusal(merged_with_a(replace_all(piece.view(), ".nv.constant3", ".nv.constant9")),
                 "the section .nv.constant9");
  expect_refusal(merged_with_a(with_byte_changed(piece, ".nv.info.b", 1, '\x80')), "attribute");
  const std::string pointer = ".func f() { ret; }\n.global .u64 table = f;\n";
  const std::string call = "ld.global.u64 %p, [table]; type: .callprototype _ (); call %p, type;";
  CHECK(!merged_with_a(cubin_of(variables + pointer + kernel_text("b", 2, call))));
  expect_refusal(merged_with_a(direct_ptxas(ptx_text(variables + kernel_b), {"-arch=sm_90", "-c"})),
                 "not a finished cubin");
}

}  // namespace test::exact_merge_test
