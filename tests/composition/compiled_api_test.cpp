// compiled.hpp and run.hpp give the whole API. This file includes no more, and links with //:compiled.
#include "jitweld/compiled.hpp"
#include "jitweld/run.hpp"
#include "tests/support/texts.hpp"

namespace test::compiled_api_test {

TEST_CASE("every utility works through compiled.hpp") {
  const jw::linkable_code code = jw::detect_code("m.ptx", ptx_text(kernel_text("k")));
  CHECK(must(jw::inspect(code)).entries.at(0).symbols->at(0).name == "k");
  CHECK(must(jw::inspect(code, {})).kind == jw::code_kind::ptx);
  CHECK(must(jw::best_target(jw::sm(90), {code})) == jw::sm(90));
  expect_error(jw::read_code("absent.ptx"), jw::error_kind::bad_input, {"absent.ptx"});

  const jw::code_library stored = must(jw::deserialize_library(must(jw::serialize(jw::code_library{code}))));
  const jw::link_options options = must(jw::parse_link_options({"-arch=sm_90", "-no-cache"}));
  const jw::linked_image image = must(jw::make_linker().link(stored, options));
  CHECK(must(jw::deserialize_image(must(jw::serialize(image)))).code() == image.code());
  CHECK(must(jw::pack_fatbin({image})).size() > image.code().size());
  CHECK(jw::survey().at(1).version.has_value());

  const char* const arguments[] = {"host"};
  jw::serve_if_worker(1, arguments);  // returns, as this is no worker
}

}  // namespace test::compiled_api_test
