// The folder that JITWELD_DUMP writes.
#include "tests/support/fixtures.hpp"

namespace test::link_dump_test {

namespace os = jw::detail::os;

TEST_CASE("a dump replays to the same cubin, and names stay inside it and stay text") {
  const scratch folder;
  const scoped_variable dump("JITWELD_DUMP", folder.path("dump"));
  jw::source_options headers;
  headers.headers = {{"../../escape.h", "#define TWO 2"}};
  const jw::code_library inputs{
      jw::cubin{"../../x'; touch owned; '$(id)", input_bytes("caller.cubin")},
      jw::cuda_source{"-callee",
                      "#include \"../../escape.h\"\nextern \"C\" __device__ int twice(int x) { return TWO * x; }"}
          .with_options(headers)};
  jw::link_options options(jw::sm(90));
  options.variables = {"it's `id` $HOME"};
  options.max_registers = 40;
  const jw::linked_image image = must(linker().link(inputs, options));

  CHECK(os::list_directory(folder.path()) == std::vector<std::string>{"dump"});
  REQUIRE(os::list_directory(folder.path("dump")).size() == 1);
  const std::string made = os::glob(folder.path("dump"), "link-*").at(0);
  CHECK(os::glob(made, "*.ptx").size() == 1);
  CHECK(os::glob(made, "*.cu").size() == 1);
  const scoped_variable no_dump("JITWELD_DUMP", nullptr);
  const scoped_variable program("JITWELD", os::real_path(os::environment_variable("JITWELD_TEST_CLI")));
  const ran replayed = run({"sh", made + "/replay.sh", "--no-cache", "--toolkit", toolkit_root()});
  REQUIRE_MESSAGE(replayed.status == 0, replayed.err);
  CHECK(must(os::read_file(made + "/output")) == image.code());
  CHECK(os::glob(made, "owned").empty());

  const scoped_variable unwritable("JITWELD_DUMP", "/proc/sys/jitweld");
  expect_words(warnings_of(must(linker().link(inputs, options))), {"JITWELD_DUMP", "cannot be written"});
}

}  // namespace test::link_dump_test
