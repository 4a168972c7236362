// Weak functions that are reached through addresses.
#include "jitweld/detail/code/formats/elf.hpp"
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

}  // namespace test::link_weak_test
