// Precompiled headers that outlive the process.
#include <filesystem>
#include <fstream>

#include "tests/support/fixtures.hpp"

namespace test::source_stored_headers_test {

namespace os = jw::detail::os;
namespace fs = std::filesystem;

// A sanitizer maps its own memory, anywhere, so a worker's addresses do not repeat.
doctest::skip needs_fixed_addresses() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return doctest::skip(true);
#else
  return doctest::skip(!os::can_fix_addresses());
#endif
}

struct fixture {
  fixture() { folder.write("inc/lib.h", "#include <cstddef>\n#define NAME first"); }

  ran jitweld(std::vector<std::string> words) const {
    words.insert(words.begin(), {"env", "LSAN_OPTIONS=detect_leaks=0", "JITWELD_CACHE_DISABLE=0",
                                 "JITWELD_CACHE_DIR=cache", "JITWELD_PRECOMPILED_SIZE=" + size, variable,
                                 os::real_path(os::environment_variable("JITWELD_TEST_CLI"))});
    return run(words, folder.path());
  }

  // Each call has a new source, in a new process. Its output must be that of a compile with no cache.
  std::string link() {
    folder.write("k.cu",
                 cat({"#include <lib.h>\nextern \"C\" __global__ void NAME(int* p) { *p = ", ++sources, "; }"}));
    const ran linked =
        jitweld({"link", "--toolkit", toolkit_root(), "--arch=sm_90", "-Iinc", "k.cu", "--explain", "-o", "a"});
    CHECK_MESSAGE(linked.status == 0, linked.err);
    jitweld({"link", "--toolkit", toolkit_root(), "--arch=sm_90", "-Iinc", "k.cu", "--no-cache", "-o", "b"});
    CHECK(must(os::read_file(folder.path("a"))) == must(os::read_file(folder.path("b"))));
    return linked.out + linked.err;
  }
  bool uses_header() { return contains(link(), "stored in the cache"); }
  std::vector<std::string> files() const { return os::glob(folder.path("cache/precompiled"), "*/*.pch"); }

  scratch folder;
  std::string size = "2GB";
  std::string variable = "UNUSED=";
  int sources = 0;
};

TEST_CASE_FIXTURE(fixture, "a new process uses a stored header, until a header changes" * needs_fixed_addresses()) {
  for (const char* library : {"#include <cstddef>\n#include <v.h>", "#define H <v.h>\n#include H"}) {
    folder.write("inc/lib.h", library);
    for (const char* name : {"one", "two"}) {
      folder.write("inc/v.h", cat({"#define NAME ", name}));
      CHECK(!uses_header());
      CHECK(uses_header());
    }
  }
}

TEST_CASE_FIXTURE(fixture, "a stored header that is cut short or damaged costs only time" * needs_fixed_addresses()) {
  link();
  fs::resize_file(files().at(0), 4096);
  CHECK(!uses_header());
  std::fstream(files().at(0)).seekp(1 << 20) << "damage";
  CHECK(!uses_header());
  CHECK(uses_header());
}

TEST_CASE_FIXTURE(fixture, "none is stored that would lose a warning, or beyond the limit" * needs_fixed_addresses()) {
  for (const char* limit : {"", "1MB", "much"}) {
    size = limit;
    CHECK(contains(link(), "JITWELD_PRECOMPILED_SIZE is 'much'") == (size == "much"));
    CHECK(files().empty());
  }
  size = "2GB";
  link();
  size = cat({os::status_of(files().at(0)).size * 3 / 2});
  folder.write("inc/lib.h", "#include <cstddef>\n#define NAME other");
  link();
  CHECK(files().size() == 1);
  CHECK(uses_header());

  folder.write("inc/lib.h", "#warning careful");
  for (int i = 0; i < 2; ++i) expect_words(link(), {"careful"});
}

TEST_CASE_FIXTURE(fixture, "stats, prune and clear cover them" * needs_fixed_addresses()) {
  for (const std::vector<std::string>& command :
       {std::vector<std::string>{"cache", "prune", "--max-size=2MB"}, {"cache", "clear"}}) {
    link();
    expect_words(jitweld({"cache", "stats"}).out, {"precompiled headers: "});
    jitweld(command);
    CHECK(files().empty());
  }
}

TEST_CASE_FIXTURE(fixture, "the plan says why none is stored, and another's is not used" * needs_fixed_addresses()) {
  link();
  fs::permissions(folder.path("cache/precompiled"), fs::perms::group_write, fs::perm_options::add);
  expect_words(link(), {"is not this user's alone"});
  fs::permissions(folder.path("cache/precompiled"), fs::perms::owner_all);

  variable = "JITWELD_WORKER=none";
  expect_words(link(), {"are not stored", "worker"});
  folder.write("refuse.cpp", "extern \"C\" int personality(unsigned long p) { return p == ~0U ? 0 : -1; }");
  REQUIRE(run({os::environment_variable("JITWELD_TEST_CXX"), "-shared", "-fPIC", "refuse.cpp", "-o", "refuse.so"},
              folder.path())
              .status == 0);
  variable = "LD_PRELOAD=" + folder.path("refuse.so");
  expect_words(link(), {"the system refuses"});
}

}  // namespace test::source_stored_headers_test
