// Equal constants in several inputs, which the vendor's linker loses when it removes kernels.
#include <array>
#include <map>
#include <random>

#include "jitweld/detail/code/checks/link_check.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"

namespace test::link_constants_test {

// Four bytes of `letter`, and a kernel that takes their address.
std::string with_constant(const std::string& kernel, std::string_view linkage, const std::string& name, char letter) {
  const int code = static_cast<unsigned char>(letter);
  return cat({linkage, " .const .align 4 .u32 ", name, " = ", code * 0x01010101, ";\n",
              kernel_text(kernel, 7, cat({".reg .b64 %a; mov.u64 %a, ", name, "; st.u64 [%p+8], %a;\n"}))});
}

jw::linkable_code cubin_of(const std::string& name, const std::string& body) {
  return jw::cubin{name, direct_ptxas(ptx_text(body), {"-c", "-arch=sm_90"})};
}

void expect_value(const jw::linked_image& image, const std::string& name, char letter) {
  INFO(name);
  const auto meaning = meaning_of(image.code());
  const auto found = meaning.find("variable " + name);
  REQUIRE(found != meaning.end());
  CHECK(found->second == "4 " + std::string(4, letter));
}

TEST_CASE("constants keep their values when kernels are chosen") {
  std::size_t kept_all = 0;
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    std::vector<jw::linkable_code> inputs;
    std::map<std::string, char> letters;
    jw::link_options options(jw::sm(90));
    for (int i = 0; i < 5; ++i) {
      const char letter = "abc"[random() % 3];
      const bool is_weak = random() % 2 == 0;
      const std::string name = is_weak ? "weak_" + std::string(1, letter) : cat({"own", i});
      const std::string& kernel = options.kernels.emplace_back(cat({"k", i}));
      const std::string body = with_constant(kernel, is_weak ? ".weak" : "", name, letter);
      inputs.push_back(i != 0 && random() % 4 == 0 ? module_of(kernel, body) : cubin_of(kernel, body));
      letters.emplace(name, letter);
    }
    const char* const route = std::array{"default", "nvjitlink", "staged<ptxas, nvlink>"}[seed % 3];
    const jw::linked_image image = must(linker_for(route).link(inputs, options));
    for (const auto& [name, letter] : letters) expect_value(image, name, letter);
    kept_all += contains(warnings_of(image), "removed no kernel") ? 1 : 0;
  }
  CHECK(kept_all != 0);
}

TEST_CASE("equal constants that hold addresses link when kernels are chosen") {
  const auto with_table = [](const std::string& name) {
    const std::string use = cat({".reg .b64 %a; mov.u64 %a, table_", name, "; st.u64 [%p+8], %a;\n"});
    return cubin_of(
        name, cat({".func f_", name, "() { ret; }\n.const .align 8 .u64 table_", name, "[2] = {f_", name, ", f_", name,
                   "};\n", with_constant("k" + name, "", name, 'v'), kernel_text("t" + name, 7, use)}));
  };
  const std::vector<jw::linkable_code> inputs{with_table("a"), with_table("b")};
  REQUIRE(!try_direct_link(inputs, {"-arch=sm_90", "-kernels-used=*"}));
  jw::link_options options(jw::sm(90));
  options.kernels = {"ka", "kb", "ta", "tb"};
  for (const char* route : {"nvjitlink", "staged<ptxas, nvlink>"}) {
    const jw::linked_image image = must(linker_for(route).link(inputs, options));
    expect_value(image, "a", 'v');
    expect_value(image, "b", 'v');
  }
}

TEST_CASE("kernels are still removed where no constant is lost") {
  jw::link_options options(jw::sm(90));
  options.kernels = {"first"};
  const jw::linked_image image = must(linker().link(
      {cubin_of("a", with_constant("first", ".weak", "a", 'a')), cubin_of("b", with_constant("second", "", "b", 'b'))},
      options));
  CHECK(kernel_names(image) == "first");
  CHECK(warnings_of(image) == "");
}

TEST_CASE("a module whose cut needs the linker to remove kernels keeps its constants too") {
  const auto calling = [](const char* name, const char* bounds) {
    return jw::detail::replace_all(kernel_text(name, 7, "call f;\n", large), ")\n{", cat({")", bounds, "\n{"}));
  };
  const std::string cut = ".visible .func f() { ret; }\n" + calling("x", "") + calling("y", " .maxntid 1024");
  const jw::linked_image image = must(linker().link(
      {module_of("a", cut + with_constant("ka", "", "a", 'v')), module_of("b", with_constant("kb", "", "b", 'v'))},
      jw::sm(90)));
  CHECK(kernel_names(image) == "ka kb x y");
  CHECK(warnings_of(image) == "");
  expect_value(image, "a", 'v');
  expect_value(image, "b", 'v');
}

TEST_CASE("the check after a link refuses lost constants, whatever the backend") {
  const jw::bytes wrong =
      direct_link({cubin_of("a", with_constant("ka", "", "a", 'v')), cubin_of("b", with_constant("kb", "", "b", 'v'))},
                  {"-arch=sm_90", "-kernels-used=k"});
  expect_error(jw::detail::link_check::run(must(jw::detail::read_linked_cubin("wrong", wrong.view())), {}),
               jw::error_kind::link_failed, {"lost the value of the constant 'b'", "CUDA 13.5"});
}

}  // namespace test::link_constants_test
