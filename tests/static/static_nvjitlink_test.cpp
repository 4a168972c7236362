// nvJitLink linked into the program, with no toolkit in sight.
#include "tests/support/texts.hpp"

#ifdef HAVE_STATIC_NVJITLINK
#include "jitweld/backend/nvjitlink.hpp"
#include "jitweld/basic_linker.hpp"
#include "jitweld/probe/system.hpp"
#include "jitweld/vendor/static_nvjitlink.hpp"

TEST_CASE("a static nvJitLink links") {
  jw::toolchain_options options;
  options.roots = {"/no/such/toolkit"};
  options.nvjitlink = jw::static_nvjitlink();
  const jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, jw::nvjitlink_backend> linker(
      {jw::toolchain(options), jw::cache::none(), {}, nullptr});
  const jw::linked_image image = test::must(linker.link({test::module_of("k", test::kernel_text("k"))}, jw::sm(90)));
  CHECK(image.kernels().at(0).name == "k");
  test::expect_words(image.plan().explain(), {"nvJitLink 12.8"});
  test::expect_error(linker.link({test::module_of("bad", test::kernel_text("k", 1, "wrong;"))}, jw::sm(90)),
                     jw::error_kind::compile_failed, {"bad:8"});
}
#else
TEST_CASE("a static nvJitLink links" * doctest::skip()) { FAIL("run tools/install-toolkits"); }
#endif
