// The command line's spellings, exit statuses and output.
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/fixtures.hpp"

namespace test::cli_commands_test {

namespace os = jw::detail::os;

ran link(std::vector<std::string> more) {
  more.insert(more.begin(), {"link", "--no-cache", "--arch", "sm_90", "--toolkit", toolkit_root()});
  return run_cli(more, input_path(""));
}

TEST_CASE("wrong usage exits with 2, and says what is wrong") {
  const std::pair<std::vector<std::string>, const char*> lines[] = {
      {{}, "no command"},
      {{"lnk"}, "lnk"},
      {{"link"}, "file"},
      {{"link", "--frob", "a"}, "--frob"},
      {{"link", "a", "--arch"}, "--arch"},
      {{"link", "--arch=native", "a"}, "native"},
      {{"link", "--jobs", "-1", "a"}, "-1"},
      {{"link", "--backend", "x", "a"}, "nvjitlink"},
      {{"link", "--lto=1", "a"}, "lto"},
      {{"inspect", "--lto", "a"}, "--lto"},
      {{"cache", "stats", "stray"}, "stray"},
      {{"link", "--arch=sm_80", "--arch=sm_90", "a"}, "--emit fatbin"},
      {{"link", "--json", "-o", "-", "a"}, "standard output"},
      {{"link", "-MF", "d", "a"}, "-o"},
      {{"compile", "a", "b"}, "b"},
      {{"cache"}, "subcommand"}};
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
  const std::string escaped = "a\\\"b\\\\\\n\uFFFDé.ptx";
  expect_words(link({"--json", "alone.ptx"}).out,
               {"{\"ok\": true", "\"route\": \"staged<ptxas, nvjitlink>\"", "\"name\": \"fill\", \"registers\": "});
  expect_words(link({"--json", odd}).out, {"{\"ok\": false", "\"kind\": \"undefined-symbol\"", escaped});
  const ran inspected = run_cli({"inspect", "--json", odd, "missing"});
  CHECK(inspected.status == 1);
  expect_words(inspected.out, {escaped, "\"arch\": \"sm_90\"", "\"name\": \"twice\"", "\"kind\": \"bad-input\""});
  expect_words(run_cli({"doctor", "--json", "--toolkit", toolkit_root()}).out,
               {"{\"ok\": true", "\"name\": \"nvJitLink\", \"version\": \"13."});
  CHECK(nlohmann::json::parse(inspected.out)["files"][0]["name"] == folder.path("a\"b\\\n\uFFFDé.ptx"));
}

TEST_CASE("inspect and doctor speak plainly") {
  expect_words(run_cli({"inspect", "--toolkit", "absent", "both.a", "alone.ltoir"}, input_path("")).out,
               {"both.a: archive", "both.a(caller.o): cubin for sm_90, from CUDA 13.", "defines strong kernel fill",
                "needs function twice", "symbols hidden"});
  expect_words(run_cli({"doctor", "--toolkit", toolkit_root()}).out,
               {"nvFatbin: CUDA 13.", "large links, route: staged<ptxas, nvjitlink>", "a trial link worked"});
}

// A shell line in the folder, in which `jitweld` is the command line with the test toolkit.
ran shell(const scratch& folder, const std::string& line) {
  const scoped_variable toolkit("JITWELD_TOOLKIT", toolkit_root());
  const scoped_variable cache("JITWELD_CACHE_DIR", folder.path("cache"));
  const std::string program = os::real_path(os::environment_variable("JITWELD_TEST_CLI"));
  ran result = run({"sh", "-ec", "jitweld() { \"$0\" \"$@\"; }; " + line, program}, folder.path());
  CHECK_MESSAGE(result.status == 0, result.err);
  return result;
}

TEST_CASE("- is standard input or output, and -x cu names the language") {
  const scratch folder;
  const ran piped = shell(folder,
                          "echo '__global__ void k() {}' | jitweld compile --arch sm_90 --emit ptx - | "
                          "jitweld link --arch sm_90 --explain -o - -");
  CHECK(piped.out.rfind("\177ELF", 0) == 0);
  expect_words(piped.err, {"stdin: whole-program code"});
  CHECK(!os::status_of(folder.path("-")).exists);
  folder.write("k.txt", "__global__ void k() {}");
  folder.write("[a,b]", ptx_text(kernel_text("other")));
  expect_words(shell(folder, "jitweld link --arch sm_90 -x cu k.txt '[a,b]'").out, {"kernel _Z1kv", "kernel other"});
}

TEST_CASE("@FILE holds arguments, a value may begin with a dash, and the last of two switches wins") {
  const scratch folder;
  folder.write("my k.cu", "__global__ void NAME(float* p) { *p = p[1] * p[2] + p[3]; }");
  folder.write("inner", "-DNAME=named \"my k.cu\"\n--nvrtc-flag -w");
  folder.write("outer", "compile --arch sm_90\n--emit ptx @inner --fma --no-fma");
  expect_words(shell(folder, "jitweld @outer; cat 'my k.ptx'").out, {"_Z5named", "mul.rn.f32"});
  folder.write("loop", "@loop");
  CHECK(run_cli({"@loop"}, folder.path()).status == 2);
}

TEST_CASE("-MF lists the inputs and the headers, also on a cache hit") {
  const scratch folder;
  folder.write("inc/a b.h", "");
  folder.write("k.cu", "#include <a b.h>\n__global__ void k() {}");
  for (const char* command : {"link", "link", "compile"}) {
    expect_words(
        shell(folder, cat({"jitweld ", command, " --arch sm_90 -Iinc -o k.cubin -MF k.d k.cu; cat k.d; rm k.d"})).out,
        {"k.cubin: \\\n  k.cu \\\n", "inc/a\\ b.h\n"});
  }
}

TEST_CASE("several targets go into a fatbin that cuobjdump reads") {
  const scratch folder;
  folder.write("m.ptx", ptx_text(kernel_text("k")));
  const ran result =
      shell(folder,
            "jitweld link --emit fatbin --arch sm_80 --arch sm_90a --arch sm_100f --json -o m.fatbin m.ptx >&2;"
            "\"$JITWELD_TOOLKIT/bin/cuobjdump\" -elf m.fatbin");
  expect_words(result.out, {"arch = sm_80", "arch = sm_90a", "arch = sm_100f", ".text.k"});
  CHECK(nlohmann::json::parse(result.err)["images"][1]["plan"]["target"] == "sm_90a");
}

TEST_CASE("a trace has the stages and the pieces, and no two overlap in a row") {
  const scratch folder;
  folder.write("m.ptx", ptx_text(large_kernels(4)));
  const nlohmann::json trace =
      nlohmann::json::parse(shell(folder, "jitweld link --arch sm_90 --trace t.json -o m.cubin m.ptx; cat t.json").out);
  std::map<int, double> row_ends;
  std::multiset<std::string> names;
  for (const nlohmann::json& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    names.insert(event["name"].get<std::string>());
    const double start = event["ts"];
    CHECK(std::exchange(row_ends[event["tid"]], start + event["dur"].get<double>()) <= start + 0.01);
  }
  CHECK(names.count("compile_piece") == 4);
  CHECK(names.count("final_link") == 1);
}

TEST_CASE("the cache command counts, prunes and clears") {
  const scratch folder;
  folder.write("m.ptx", ptx_text(large_kernels(4)));
  const auto entries = [&](const std::string& command) {
    return nlohmann::json::parse(shell(folder, "jitweld cache " + command + " --json").out)["entries"].get<int>();
  };
  shell(folder, "jitweld link --arch sm_90 m.ptx");
  const int all = entries("stats");
  CHECK(all >= 5);
  CHECK(entries("prune") == all);
  CHECK(entries("prune --max-size 20KB") < all);
  CHECK(entries("clear") == 0);
}

TEST_CASE("doctor finds that a driver alone can link" * needs_gpu()) {
  const scratch empty;
  expect_words(run_cli({"doctor", "--no-cache", "--toolkit", empty.path()}).out,
               {"nvidia-nvjitlink", "a trial link worked"});
}

TEST_CASE("doctor says once what to install on a machine with no CUDA" * doctest::skip(!needs_gpu().data)) {
  const scratch empty;
  const ran result = run_cli({"doctor", "--no-cache", "--toolkit", empty.path()});
  CHECK(result.status == 1);
  CHECK(!contains(result.out, "nstall"));
  CHECK(result.err.find("Install") == result.err.rfind("Install"));
  expect_words(result.err, {"nvidia-nvjitlink"});
  expect_words(run_cli({"doctor", "--no-cache", "--explain", "--toolkit", empty.path()}).out, {empty.path()});
}

TEST_CASE("in a fatbin, compute_90 is PTX, beside a cubin for the same target") {
  const scratch folder;
  folder.write("k.cu", "extern \"C\" __global__ void k(int* p) { *p = 7; }");
  folder.write("k.ptx", ptx_text(kernel_text("k"), "8.0", "sm_90"));
  for (const std::string file : {"k.cu", "k.ptx"}) {
    const ran listed = shell(folder, "jitweld link --emit fatbin --arch sm_90 --arch compute_90 -o k.fatbin " + file +
                                         "; jitweld inspect --json k.fatbin");
    const nlohmann::json report = nlohmann::json::parse(listed.out);
    std::set<std::string> entries;
    for (const nlohmann::json& entry : report["files"][0]["entries"])
      entries.insert(cat({entry["kind"].get<std::string>(), " ", entry["arch"].get<std::string>()}));
    CHECK(entries == std::set<std::string>{"cubin sm_90", "ptx sm_90"});
  }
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
