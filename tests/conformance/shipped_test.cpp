// The suite on every shipped policy, and on the example of a user's own.
#include "examples/gpu.hpp"
#include "examples/own_policy/strict_backend.hpp"
#include "jitweld/backend/ptxcompiler.hpp"
#include "tests/conformance/suite.hpp"
#include "tests/support/fixtures.hpp"

namespace test::conformance_shipped_test {

using jitweld_conformance::check_backend;
using jitweld_conformance::check_probe;

template <class Backend>
void check() {
  check_backend(Backend{}, config().toolchain);
}

TEST_CASE("nvjitlink_backend conforms") { check<jw::nvjitlink_backend>(); }
TEST_CASE("nvlink_backend conforms") { check<jw::nvlink_backend>(); }
TEST_CASE("staged<ptxas_compiler, nvjitlink_backend> conforms") {
  check<jw::staged<jw::ptxas_compiler, jw::nvjitlink_backend>>();
}
TEST_CASE("staged<ptxcompiler, nvjitlink_backend> conforms") {
  check<jw::staged<jw::ptxcompiler, jw::nvjitlink_backend>>();
}
TEST_CASE("staged<ptxas_compiler, nvlink_backend> conforms") {
  check<jw::staged<jw::ptxas_compiler, jw::nvlink_backend>>();
}
TEST_CASE("whole_program<ptxas_compiler> conforms") { check<jw::whole_program<jw::ptxas_compiler>>(); }
TEST_CASE("whole_program<ptxcompiler> conforms") { check<jw::whole_program<jw::ptxcompiler>>(); }
TEST_CASE("a user's own backend conforms") { check<example::strict_backend>(); }

TEST_CASE("driver_backend conforms, alone and staged, on a GPU with the toolkit's driver" *
          doctest::skip(needs_gpu().data || driver_is_older())) {
  must(jw::devices());
  REQUIRE(gpu::make_primary_context_current());
  check<jw::driver_backend>();
  check<jw::staged<jw::ptxcompiler, jw::driver_backend>>();
}

TEST_CASE("the probes conform") {
  check_probe(jw::system_probe{});
  check_probe(jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>{});
  check_probe(jw::env_probe<>{});
}

TEST_CASE("the example backend refuses code that draws a warning") {
  const jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, example::strict_backend> strict(config());
  expect_error(strict.link({module_of("w.ptx", kernel_text("k", 1, ".pragma \"unheard_of\";"))}, jw::sm(90)),
               jw::error_kind::compile_failed, {"w.ptx", "unheard_of"});
}

}  // namespace test::conformance_shipped_test
