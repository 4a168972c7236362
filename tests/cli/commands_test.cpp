// The command line's spellings, exit statuses and output.
#include "src/cli/json.hpp"
#include "tests/support/fixtures.hpp"

namespace test::cli_commands_test {

namespace os = jw::detail::os;

ran link(std::vector<std::string> more) {
  more.insert(more.begin(), {"link", "--no-cache", "--arch", "sm_90", "--toolkit", toolkit_root()});
  return run_cli(more, input_path(""));
}

TEST_CASE("wrong usage exits with 2, and says what is wrong") {
  const std::pair<std::vector<std::string>, const char*> lines[] = {{{}, "no command"},
                                                                    {{"lnk"}, "lnk"},
                                                                    {{"link"}, "file"},
                                                                    {{"link", "--frob", "a"}, "--frob"},
                                                                    {{"link", "a", "--arch"}, "needs a value"},
                                                                    {{"link", "--arch=native", "a"}, "native"},
                                                                    {{"link", "--jobs", "-1", "a"}, "-1"},
                                                                    {{"link", "--backend", "x", "a"}, "nvjitlink"},
                                                                    {{"link", "--lto=1", "a"}, "no value"},
                                                                    {{"inspect", "--lto", "a"}, "--lto"},
                                                                    {{"doctor", "a"}, "no file"}};
  for (const auto& [line, word] : lines) {
    const ran result = run_cli(line);
    CHECK(result.status == 2);
    expect_words(result.err, {word});
  }
  expect_words(run_cli({"--help"}).out, {"jitweld doctor", "--max-registers"});
}

TEST_CASE("each backend is reached by its name") {
  for (const auto& [backend, route] : {std::pair("auto", "nvjitlink"),
                                       {"nvjitlink", "nvjitlink"},
                                       {"nvlink", "staged<ptxas, nvlink>"},
                                       {"ptxas", "staged<ptxas, nvjitlink>"},
                                       {"ptxcompiler", "staged<ptxcompiler, nvjitlink>"}}) {
    expect_words(link({"--backend", backend, "--explain", "--jobs=2", "caller.ptx", "callee.a"}).out,
                 {cat({"route: ", route, " for sm_90"}), "kernel fill:"});
  }
}

TEST_CASE("the driver backend gets a context and a default target" * needs_gpu()) {
  const ran result =
      run_cli({"link", "--no-cache", "--backend", "driver", "--explain", "cases/bom-crlf/fill.ptx"}, input_path(""));
  CHECK_MESSAGE(result.status == 0, result.err);
  expect_words(result.out, {"route: driver for sm_"});
}

TEST_CASE("the output is written whole or not at all, and never over an input") {
  const scratch folder;
  const std::string output = folder.write("out", "earlier");
  CHECK(link({"-o", output, "caller.ptx"}).status == 1);
  CHECK(must(os::read_file(output)).view() == "earlier");
  const ran written = link({"-o", output, "--emit", "ptx", "-DUNUSED=1", "-I.", "alone.cu"});
  CHECK(written.status == 0);
  CHECK(written.out.empty());
  CHECK(written.err.empty() != driver_is_older());  // an older driver could not load this PTX
  expect_words(link({"-o", output, output}).err, {"error[bad-option]", "both an input and the output"});
  expect_words(must(os::read_file(output)).view(), {".entry fill"});
  expect_words(link({"-o", folder.path("no/such"), "alone.ptx"}).err, {"no/such cannot be written"});
  CHECK(os::list_directory(folder.path()).size() == 1);
}

TEST_CASE("every subcommand has JSON, in which names stay text") {
  const scratch folder;
  const std::string odd = folder.write("a\"b\\\n\xFFé.ptx", input_bytes("caller.ptx").view());
  const std::string escaped = "a\\u0022b\\u005c\\u000a\\ufffdé.ptx";
  expect_words(link({"--json", "alone.ptx"}).out,
               {"{\"ok\": true", "\"route\": \"staged<ptxas, nvjitlink>\"", "\"name\": \"fill\", \"registers\": "});
  expect_words(link({"--json", odd}).out, {"{\"ok\": false", "\"kind\": \"undefined-symbol\"", escaped});
  const ran inspected = run_cli({"inspect", "--json", odd, "missing"});
  CHECK(inspected.status == 1);
  expect_words(inspected.out, {escaped, "\"arch\": \"sm_90\"", "\"name\": \"twice\"", "\"kind\": \"bad-input\""});
  expect_words(run_cli({"doctor", "--json", "--toolkit", toolkit_root()}).out,
               {"{\"ok\": true", "\"name\": \"nvJitLink\", \"version\": \"13."});
  CHECK(cli::json("\xED\xA0\x80\xF0\x9F\x98\x80\xC3").text() == "\"\\ufffd\\ufffd\\ufffd\xF0\x9F\x98\x80\\ufffd\"");
}

TEST_CASE("inspect and doctor speak plainly") {
  expect_words(run_cli({"inspect", "both.a", "alone.ltoir"}, input_path("")).out,
               {"both.a: archive", "both.a(caller.o): cubin for sm_90, from CUDA 13.", "defines strong kernel fill",
                "needs function twice", "symbols hidden"});
  expect_words(run_cli({"doctor", "--toolkit", toolkit_root()}).out,
               {"large links, route: staged<ptxas, nvjitlink>", "a trial link worked"});
}

TEST_CASE("progress is shown on a terminal" *
          doctest::skip(!os::status_of("/usr/bin/script").exists || !os::status_of("/dev/ptmx").exists)) {
  const scratch folder;
  folder.write("m.ptx", ptx_text(large_kernels(3)));
  const scoped_variable toolkit("JITWELD_TOOLKIT", toolkit_root());
  const scoped_variable program("JITWELD", os::real_path(os::environment_variable("JITWELD_TEST_CLI")));
  expect_words(
      run({"script", "-qec", "\"$JITWELD\" link --no-cache --arch sm_90 m.ptx", "/dev/null"}, folder.path()).out,
      {"not cached yet", "3 of 3"});
}

}  // namespace test::cli_commands_test
