// A release that is newer than the version tables. This program is built with tables that end at 13.0, and uses 13.5.
#include <cstdlib>

#include "jitweld/jitweld.hpp"
#include "tests/support/texts.hpp"

namespace test::unknown_release {

std::string toolkits() {
  const char* folder = std::getenv("JITWELD_TEST_TOOLKITS");
  return folder == nullptr ? "" : folder;
}

// Another toolkit comes second, with a device runtime that must not be taken.
jw::linker newest() {
  jw::toolchain_options tools;
  tools.roots = {toolkits() + "/wheels-13.5", toolkits() + "/wheels-cu13"};
  return jw::linker({jw::toolchain(tools), jw::cache::none(), {}, nullptr});
}

TEST_SUITE("a release after the tables" * doctest::skip(toolkits().empty())) {
  TEST_CASE("it is asked for its highest PTX ISA, and newer PTX is refused or lowered") {
    REQUIRE(jw::detail::newest_known_release == jw::cuda(13, 0));
    CHECK(must(newest().max_ptx_isa()) == jw::isa(9, 5));
    must(newest().link({jw::ptx{"k.ptx", ptx_text(large_kernels(2), "9.5")}}, jw::sm(90)));
    const jw::ptx future{"future.ptx", ptx_text(kernel_text("k"), "9.9")};
    expect_error(newest().link({future}, jw::sm(90)), jw::error_kind::input_too_new, {"future.ptx", "9.5"});
    expect_words(must(newest().make_loadable(future, jw::sm(90))).warnings().at(0).message, {"from 9.9 to 9.5"});
  }

  TEST_CASE("its own cubins, LTO-IR, targets and device runtime link") {
    const jw::cuda_source launcher{"launch.cu",
                                   "__global__ void child() {} __global__ void k() { child<<<1, 1>>>(); }"};
    for (const jw::code_kind kind : {jw::code_kind::ptx, jw::code_kind::cubin, jw::code_kind::ltoir}) {
      const jw::linkable_code code = must(newest().compile(launcher, kind, jw::sm(107))).code();
      const jw::linked_image image = must(newest().link({code}, jw::sm(107)));
      CHECK(image.kernels().size() >= 2);
      CHECK(image.plan().considered.back().level == jw::support::supported);
      expect_words(image.plan().explain(), {"cudadevrt"});
    }
  }
}

}  // namespace test::unknown_release
