// Reading what the vendor's compilers make, and choosing from containers.
#include "jitweld/detail/code/inputs/select.hpp"
#include "jitweld/utility/best_target.hpp"
#include "jitweld/utility/inspect.hpp"
#include "tests/support/fixtures.hpp"

namespace test::inspect_binaries_test {

using namespace jw::detail;

std::string entries_of(const jw::linkable_code& code) {
  std::vector<std::string> entries;
  for (const jw::entry_info& one : must(jw::inspect(code)).entries)
    entries.push_back(cat({to_string(one.kind), ":", one.target}));
  std::sort(entries.begin(), entries.end());
  return join(entries, " ");
}

void expect_caller_symbols(const jw::entry_info& entry) {
  std::string lines;
  for (const jw::symbol& one : entry.symbols.value())
    lines += cat({one.defined ? "+" : "-", one.name, ":", to_string(one.kind), ":", one.signature, " "});
  expect_words(lines, {"+fill:kernel", "-twice:function:ii "});
}

TEST_CASE("every kind tells its kind, target, producer and symbols") {
  for (const auto& [name, kind] : {std::pair("caller.ptx", jw::code_kind::ptx),
                                   {"caller.cubin", jw::code_kind::cubin},
                                   {"caller.fatbin", jw::code_kind::fatbin},
                                   {"caller.o", jw::code_kind::object},
                                   {"caller.a", jw::code_kind::archive}}) {
    const jw::code_info info = must(jw::inspect(jw::ptx{input_bytes(name)}));
    CHECK(info.kind == kind);
    CHECK(info.relocatable);
    for (const jw::entry_info& entry : info.entries) expect_caller_symbols(entry);
    CHECK(info.entries.at(0).target == jw::sm(90));
    CHECK(major_of(info.entries[0].producer.value()) == 13);
  }
  const jw::entry_info lto = must(jw::inspect(input("cases/arch-suffix/hopper.ltoir"))).entries.at(0);
  CHECK(lto.target == jw::sm(90, jw::arch_suffix::a));
  CHECK(major_of(lto.producer.value()) == 13);
  CHECK(!lto.symbols);
  for (const char* name : {"whole.o", "whole.a", "whole.cubin", "whole.fatbin"})
    CHECK(!must(jw::inspect(input(cat({"cases/not-relocatable/", name})))).relocatable);
}

TEST_CASE("cubins of the old ELF ABI are read" * needs_other_toolkits()) {
  const scratch folder;
  folder.write("caller.ptx", replace_all(input_bytes("caller.ptx").view(), ".version 9.2", ".version 8.0"));
  for (const auto& [ptxas, target, release] : {std::tuple("programs-12.0/bin/ptxas", "sm_90a", "12.0"),
                                               {"wheels-cu11/nvidia/cuda_nvcc/bin/ptxas", "sm_90", "11.8"},
                                               {"wheels-cu12/nvidia/cuda_nvcc/bin/ptxas", "sm_100a", "12.9"},
                                               {"wheels-cu12/nvidia/cuda_nvcc/bin/ptxas", "sm_120", "12.9"}}) {
    const std::string text = ptx_text(after(input_bytes("caller.ptx").view(), ".address_size 64"), "7.8", "sm_90");
    REQUIRE(
        run({other_toolkit(ptxas), "-c", "-arch", target, folder.write("caller.ptx", text), "-o", folder.path("out")})
            .status == 0);
    const jw::entry_info entry = must(jw::inspect(must(jw::read_code(folder.path("out"))))).entries.at(0);
    CHECK(to_string(entry.target) == target);
    CHECK(to_string(entry.producer.value()) == release);
    expect_caller_symbols(entry);
  }
}

TEST_CASE("fatbins are read plain, with LZ4, with zstd, and back to back") {
  for (const auto& [name, how] : {std::pair("callee-plain.fatbin", packing::none),
                                  {"callee-lz4.fatbin", packing::lz4},
                                  {"callee.fatbin", packing::zstd}}) {
    CHECK(must(read_outline(name, input_bytes(name))).units[0].entries[0].packed == how);
    CHECK(must(jw::inspect(input(name))).entries.at(0).symbols.value().at(0).name == "twice");
  }
  CHECK(entries_of(input("callee-many.fatbin")) == "cubin:sm_100f cubin:sm_120 cubin:sm_90 ptx:sm_80");
  const jw::fatbin both{"both", cat({input_bytes("caller.fatbin").view(), input_bytes("callee-lz4.fatbin").view()})};
  for (const jw::linkable_code& code : {jw::linkable_code(both), input("both.o"), input("both.a")}) {
    CHECK(entries_of(code) == "cubin:sm_90 cubin:sm_90 ptx:sm_90 ptx:sm_90");
    CHECK(kernel_names(must(linker().link({code}, {jw::sm(90)}))) == "fill");
  }
  CHECK(must(jw::inspect(input("both.a"))).entries.back().name == "both.a(a_member_with_a_long_name.o)");
  expect_error(jw::inspect(input("cases/wrong-kind-of-file/thin.a")), jw::error_kind::bad_input,
               {"thin.a", "thin archive"});
}

TEST_CASE("the best entry is chosen for each target") {
  const outline many = must(read_outline("many", input_bytes("callee-many.fatbin")));
  entry_opener opener;
  const auto choice = [&](int number, entry_limits limits = {}) {
    return select_entry(many.units[0], jw::sm(number), limits, opener);
  };
  CHECK(entry_text(must(choice(90))) == "a cubin for sm_90");
  CHECK(entry_text(must(choice(103))) == "a cubin for sm_100f");
  CHECK(entry_text(must(choice(89))) == "PTX for sm_80");
  CHECK(entry_text(must(choice(90, {{jw::code_kind::ptx}, never, {}}))) == "PTX for sm_80");
  expect_error(choice(75), jw::error_kind::arch_mismatch, {"many", "sm_75", "sm_100f", "PTX for sm_80"});
}

TEST_CASE("without libzstd an entry stays packed, as a fatbin that the vendor reads") {
  const outline found = must(read_outline("alone", input_bytes("alone.fatbin")));
  const decompressors none;
  entry_opener opener(&none);
  const entry packed = must(select_entry(found.units[0], jw::sm(90), {}, opener));
  CHECK(packed.packed == packing::zstd);
  CHECK(entries_of(jw::fatbin{fatbin_of(packed)}) == "cubin:sm_90");
}

TEST_CASE("best_target adds a suffix only when an input needs it") {
  const auto best = [](int device, const char* name) {
    return to_string(must(jw::best_target(jw::sm(device), {input("callee.ptx"), input(name)})));
  };
  CHECK(best(90, "caller.cubin") == "sm_90");
  CHECK(best(90, "cases/arch-suffix/hopper.fatbin") == "sm_90a");
  CHECK(best(90, "cases/arch-suffix/hopper.ltoir") == "sm_90a");
  CHECK(best(103, "cases/arch-suffix/family.ptx") == "sm_103f");
  expect_error(jw::best_target(jw::sm(100), {input("cases/arch-suffix/hopper.ptx")}), jw::error_kind::arch_mismatch,
               {"hopper.ptx", "sm_90a"});
}

}  // namespace test::inspect_binaries_test
