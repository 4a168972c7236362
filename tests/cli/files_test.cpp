// Response files, rules for Make, and outputs that would be lost.
#include "tests/support/fixtures.hpp"

namespace test::cli_files_test {

namespace os = jw::detail::os;

struct fixture {
  fixture() { folder.write("k.ptx", ptx_text(kernel_text("k"))); }

  // A shell line in the folder, in which `link` runs the command line.
  ran shell(const std::string& line) const {
    const scoped_variable toolkit("JITWELD_TOOLKIT", toolkit_root());
    const std::string program = os::real_path(os::environment_variable("JITWELD_TEST_CLI"));
    return run({"sh", "-c", R"(link() { "$0" link --no-cache --arch sm_90 "$@"; }; )" + line, program}, folder.path());
  }

  scratch folder;
};

TEST_CASE_FIXTURE(fixture, "a response file is read as gcc reads it") {
  folder.write("a b/v.h", "#define NAME named");
  folder.write("[1].cu", R"(#include <v.h>
    static_assert(sizeof(A) == 3 && sizeof(B) == 4 && sizeof(C) == 5, "");
    extern "C" __global__ void NAME() {})");
  folder.write("words",
               "\xEF\xBB\xBF"
               R"([1].cu -I"a b" -DA=\"hi\" '-DB="a b"')"
               "\r\n"
               R"(-D"C=\"x\\\\\ y\"" -I "C:\Users\inc")");
  const ran result = shell("link @words");
  CHECK_MESSAGE(result.status == 0, result.err);
  expect_words(result.out, {"kernel named"});
}

TEST_CASE_FIXTURE(fixture, "a rule escapes what Make can read, and refuses what it cannot") {
  folder.write("other.ptx", ptx_text(kernel_text("other")));
  const std::pair<std::string, std::string> escapes[] = {
      {"12:30", "out: \\\n  12\\:30/k.ptx \\\n  other.ptx\n"},
      {"a $#", "out: \\\n  a\\ $$\\#/k.ptx \\\n  other.ptx\n"},
      {"arch=sm_90", "out: \\\n  other.ptx \\\n  arch=sm_90/k.ptx\n"}};
  for (const auto& [name, rule] : escapes) {
    folder.write(name + "/k.ptx", ptx_text(kernel_text("k")));
    CHECK(shell(cat({"link -o out -MF - '", name, "/k.ptx' other.ptx"})).out == rule);
  }
  folder.write("a;b/k.ptx", ptx_text(kernel_text("k")));
  for (const char* name : {"a;b/k.ptx", "arch=sm_90/k.ptx"}) {
    expect_words(shell(cat({"link -o new -MF new.d '", name, "'"})).err, {"error[bad-option]", name, "Rename"});
    CHECK(!os::status_of(folder.path("new")).exists);
  }
}

TEST_CASE_FIXTURE(fixture, "no output is lost in silence") {
  for (const char* outputs : {"-o x -MF x", "-o x --trace ./x", "-o y -MF x --trace x", "-o - --trace -"})
    expect_words(shell(cat({"link k.ptx ", outputs})).err, {"error[bad-option]", "both write to"});
  CHECK(!os::status_of(folder.path("x")).exists);
  CHECK(shell("link k.ptx -o /dev/null --trace /dev/null").status == 0);
  for (const char* flags : {"--json", "", "--help"}) {
    const ran result = shell(cat({"link k.ptx ", flags, " >/dev/full"}));
    CHECK(result.status == 1);
    expect_words(result.err, {"standard output cannot be written"});
  }
}

TEST_CASE_FIXTURE(fixture, "endless input and too many inputs are told their limits") {
  expect_words(shell("link - </dev/zero").err, {"error[limit-exceeded]", "standard input", "2048 MiB"});
  expect_words(shell("yes k.ptx | head -n 65537 >many; link @many").err, {"error[limit-exceeded]", "65536 inputs"});
}

}  // namespace test::cli_files_test
