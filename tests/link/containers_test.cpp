// Containers as real builds make them: nothing is lost without a word, and nothing good is refused.
#include "jitweld/utility/inspect.hpp"
#include "tests/support/reference.hpp"

namespace test::link_containers_test {

using namespace jw::detail;

// A fatbin of one PTX entry, with that entry's kind changed.
jw::fatbin with_entry_kind(std::uint16_t kind) {
  std::string content(input_bytes("callee-ptx.fatbin").view());
  std::memcpy(&content[16], &kind, sizeof kind);
  return {"changed.fatbin", content};
}

TEST_CASE("relocatable PTX entries link, Tile IR is refused, and an unknown kind is an error") {
  const std::vector<jw::linkable_code> inputs{input("caller.ptx"), with_entry_kind(0x40)};
  expect_same_meaning(must(linker().link(inputs, jw::sm(90))).code(), direct_link(inputs, {"-arch=sm_90"}));
  expect_error(linker().link({input("alone.ptx"), with_entry_kind(0x80)}, jw::sm(90)), jw::error_kind::bad_input,
               {"changed.fatbin", "Tile IR"});
  expect_error(linker().link({input("alone.ptx"), with_entry_kind(0x200)}, jw::sm(90)), jw::error_kind::bad_input,
               {"changed.fatbin", "0x200"});
}

TEST_CASE("entries that nvcc --concat compresses together link" * needs_other_toolkits()) {
  for (const int target : {80, 90, 120}) {
    expect_same_meaning(
        must(linker(newest_config()).link({input("alone-concat.o")}, relocatable(jw::sm(target)))).code(),
        direct_link({input("alone-concat.o")}, {cat({"-arch=sm_", target})}, newest_config()));
  }
}

TEST_CASE("Tile kernels of a source are named as left out" * needs_other_toolkits()) {
  jw::link_options options(jw::sm(80));
  options.source.flags = {"-std=c++20", "-enable-tile"};
  const jw::cuda_source both{"both.cu", R"(#include <cuda_tile.h>
    extern "C" __tile_global__ void tiled(int* p) { *p = 1; }
    extern "C" __global__ void plain(int* p) { *p = 2; })"};
  const jw::linked_image image = must(linker(newest_config()).link({both}, options));
  CHECK(kernel_names(image) == "plain");
  expect_words(warnings_of(image), {"both.cu", "Tile"});
}

TEST_CASE("device-linked archives, shared libraries and programs link") {
  for (const char* name : {"mixed.a", "libboth.so", "program"}) {
    INFO(std::string(name));
    CHECK(kernel_names(must(linker().link({input(name)}, jw::sm(90)))) == "fill");
  }
  const jw::ptx other = module_of("other.ptx", kernel_text("k"));
  expect_error(linker().link({other, input("device-link.o")}, jw::sm(90)), jw::error_kind::not_relocatable,
               {"device-link.o"});
  expect_words(warnings_of(must(linker().link({other, jw::archive{"empty.a", std::string("!<arch>\n")}}, jw::sm(90)))),
               {"empty.a", "no device code"});
}

TEST_CASE("finished code is refused only when a kernel would be lost") {
  for (const int target : {80, 90}) {
    const jw::linked_image image = must(linker().link({input("alone-finished.fatbin")}, jw::sm(target)));
    CHECK(must(jw::inspect(jw::cubin{image.code()})).entries.at(0).target == jw::sm(target));
  }
  const jw::code_library both{module_of("other.ptx", kernel_text("k")), input("alone-finished.fatbin")};
  jw::link_options options(jw::sm(90));
  expect_error(linker().link(both, options), jw::error_kind::not_relocatable, {"alone-finished.fatbin"});
  options.kernels = {"k"};
  expect_words(warnings_of(must(linker().link(both, options))), {"alone-finished.fatbin", "left out"});
}

TEST_CASE("LTO-IR that is too new gives way to the PTX beside it" * needs_other_toolkits()) {
  jw::link_options options(jw::sm(90));
  options.lower_ptx = true;
  CHECK(must(linker(newest_config()).link({input("alone-newest.fatbin")}, options)).plan().lto);
  expect_words(must(linker().link({input("alone-newest.fatbin")}, options)).plan().explain(), {"took PTX"});
  expect_error(linker().link({input("alone-newest.fatbin")}, jw::sm(90)), jw::error_kind::input_too_new,
               {"alone-newest.fatbin"});
}

TEST_CASE("an image with no kernels draws a warning") {
  const jw::cuda_source source{"fill.cu", "template <class T> __global__ void fill(T* p) { *p = 1; }"};
  expect_words(warnings_of(must(linker().link({source}, jw::sm(90)))), {"no kernels", "name expression"});
}

TEST_CASE("an alignment or an attribute may stand before the state space") {
  const jw::ptx first = module_of(
      "a.ptx", ".visible .align 8 .global .u32 v;\n.visible .attribute(.managed) .global .u32 m;\n" + kernel_text("k"));
  CHECK(must(linker().link({first}, jw::sm(90))).unchecked().empty());
  expect_error(linker().link({first, module_of("b.ptx", ".visible .global .u32 v;")}, jw::sm(90)),
               jw::error_kind::duplicate_symbol, {"'v'"});
}

TEST_CASE("a cubin with more sections than ELF's header can count is read") {
  constexpr int count = 16500;
  std::vector<jw::linkable_code> parts;
  for (int first = 0; first < count; first += 500) {
    std::string body;
    for (int i = first; i < first + 500; ++i)
      body += cat({".visible .entry k", i, "(.param .u64 p) { .shared .b8 s[4]; st.volatile.shared.u8 [s], 1; }\n"});
    parts.emplace_back(module_of(cat({first, ".ptx"}), body));
  }
  const jw::linked_image image = must(linker().link(parts, jw::sm(90)));
  REQUIRE(must(read_elf("output", image.code().view())).sections.size() > 65536);
  CHECK(image.kernels().size() == count);
  CHECK(
      !any_of(image.kernels(), [](const jw::kernel_info& one) { return one.registers == 0 || one.shared_bytes != 4; }));
}

}  // namespace test::link_containers_test
