// Weak functions that are reached through addresses, and the check that follows every link.
#include "jitweld/detail/formats/elf.hpp"
#include "tests/support/cubin_facts.hpp"
#include "tests/support/reference.hpp"

namespace test::link_weak_test {

using namespace jw::detail;

const std::string heavy_body = R"({ float v[48];
  _Pragma("unroll") for (int i = 0; i < 48; ++i) v[i] = p[i];
  _Pragma("unroll") for (int i = 47; i >= 0; --i) p[47 - i] = v[i];
  return v[0]; }
)";
const std::string inline_f = "inline __device__ __noinline__ float f(volatile float* p) " + heavy_body;
const std::string virtual_f =
    "struct B { __device__ __noinline__ virtual float f(volatile float* p) " + heavy_body + "};\n";
const std::string calls_directly = inline_f + R"(extern "C" __global__ void direct(float* p) { *p = f(p); })";
const std::string never_calls = inline_f + "__device__ float unused(float* p) { return f(p) + 1; }";

std::string through_table(std::string_view space) {
  return cat({inline_f, space, R"( float (*table[1])(volatile float*) = {f};
    extern "C" __global__ void indirect(float* p) { *p = table[0](p); })"});
}

jw::compiled_source compiled(const char* name, const std::string& text, jw::code_kind kind) {
  return must(linker().compile({name, text}, kind, jw::sm(90)));
}

bool can_call_f(const jw::bytes& cubin) {
  const cubin_facts facts(cubin.view());
  const bool is_virtual = facts.addresses.count("_ZTV1B") != 0;
  const auto callee = facts.registers.find(is_virtual ? "_ZN1B1fEPVf" : "_Z1fPVf");
  return facts.addresses.at(is_virtual ? "_ZTV1B" : "table") == 1 && callee != facts.registers.end() &&
         facts.registers.at("indirect") >= callee->second;
}

TEST_CASE("a weak function in a table or a vtable keeps its address and its registers, cut or not") {
  const std::pair<std::string, std::string> programs[] = {
      {calls_directly, through_table("__device__")},
      {never_calls, through_table("__device__")},
      {calls_directly, through_table("__constant__")},
      {virtual_f + R"(extern "C" __global__ void direct(B* o, float* p) { *p = o->B::f(p); })",
       virtual_f +
           R"(extern "C" __global__ void indirect(float* p, B** o) { if (!*o) *o = new B; *p = (*o)->f(p); })"}};
  for (const auto& program : programs) {
    INFO(program.second);
    const jw::bytes first = compiled("a.cu", program.first, jw::code_kind::ptx).content();
    const jw::bytes second = compiled("b.cu", program.second, jw::code_kind::ptx).content();
    const jw::code_library whole{jw::ptx{first}, jw::ptx{second}};
    const jw::code_library cut{jw::ptx{inflated(first.view())}, jw::ptx{inflated(second.view())}};
    for (const char* route : {"default", "nvjitlink", "staged<ptxas, nvlink>"}) {
      CHECK(can_call_f(must(linker_for(route).link(whole, jw::sm(90))).code()));
      CHECK(can_call_f(must(linker_for(route).link(cut, jw::sm(90))).code()));
    }
  }
}

TEST_CASE("copies in cubins link as the vendor links them, and are refused where that is wrong") {
  const jw::linkable_code table = compiled("table.cu", through_table("__device__"), jw::code_kind::cubin).code();
  for (const std::string& text : {calls_directly, never_calls}) {
    const jw::linkable_code other = compiled("other.cu", text, jw::code_kind::cubin).code();
    REQUIRE(!can_call_f(direct_link({other, table}, {"-arch=sm_90"})));
    expect_error(linker().link({other, table}, jw::sm(90)), jw::error_kind::link_failed,
                 {"table.cu", "f(float volatile*)", "PTX"});
    const jw::bytes right = must(linker().link({table, other}, jw::sm(90))).code();
    CHECK(can_call_f(right));
    expect_same_meaning(right, direct_link({table, other}, {"-arch=sm_90"}));
    CHECK(can_call_f(must(linker().link({jw::cuda_source{"other.cu", text}, table}, jw::sm(90))).code()));
  }
}

using damage = std::function<void(const elf_file&, std::string&)>;

// A linker with faults that the real one cannot be made to have.
struct tampering : jw::nvjitlink_backend {
  damage change;
  jw::result<jw::link_output> link(const jw::link_job& job) const {
    jw::link_output output = must(nvjitlink_backend::link(job));
    std::string changed(output.code.view());
    change(must(read_elf("output", output.code.view())), changed);
    output.code = std::move(changed);
    return output;
  }
};

damage empty_section(std::string_view name) {
  return [name](const elf_file& file, std::string& cubin) {
    for (std::size_t i = 0; i < file.sections.size(); ++i) {
      if (file.sections[i].name == name)
        cubin.replace(u64_at(cubin, 40) + i * elf::section_header_size + 32, 8, 8, '\0');
    }
  };
}

// Zeroes the kernel's value of an attribute, which follows the index of its symbol if it is in .nv.info.
damage clear_attribute(std::string_view section, elf::attribute wanted) {
  return [=](const elf_file& file, std::string& cubin) {
    for_each_attribute(file.section(section), [&](elf::attribute attribute, std::string_view value) {
      const bool names_symbol = value.size() == 8;
      const std::uint8_t other = u8_at(file.section(".symtab"), u32_at(value, 0) * elf::symbol_size + 5);
      if (attribute != wanted || (names_symbol && (other & elf::entry_bit) == 0)) return;
      const std::string_view number = value.substr(names_symbol ? 4 : 0);
      cubin.replace(static_cast<std::size_t>(number.data() - file.data.data()), number.size(), number.size(), '\0');
    });
  };
}

TEST_CASE("the check after a link finds each thing that a linker can lose") {
  const jw::cuda_source source{"k.cu", R"(
    __device__ __noinline__ int f(int i) {
      __shared__ volatile int s[64];
      s[i] = i;
      volatile int local[32];
      local[i] = 1;
      asm volatile("bar.sync 3;");
      return s[i + 1] + local[i + 1];
    }
    __device__ int (*table[1])(int) = {f};
    extern "C" __global__ void k(int* p) { *p = table[*p](*p); })"};
  const auto link = [&source](damage change) {
    using tampered = jw::basic_linker<jw::linkable_code, jw::system_probe, tampering>;
    return tampered(config(), {}, {{}, std::move(change)}).link({source}, jw::sm(90));
  };
  must(link([](const elf_file&, std::string&) {}));
  constexpr jw::error_kind failed = jw::error_kind::link_failed;
  expect_error(link(empty_section(".rela.nv.global.init")), failed, {"'table' has lost the address of", "f(int)"});
  expect_error(link(empty_section(".nv.shared.k")), failed, {"'k'", "shared memory"});
  expect_error(link(clear_attribute(".nv.info", elf::attribute::registers)), failed, {"'k' has 0 registers"});
  expect_error(link(clear_attribute(".nv.info", elf::attribute::stack_size)), failed, {"'k'", "stack"});
  expect_error(link(clear_attribute(".nv.info.k", elf::attribute::barriers)), failed, {"'k' has 0 barriers"});
}

}  // namespace test::link_weak_test
