// Every header that NVRTC reads is in a source's key, and a precompiled header changes no result.
#include <filesystem>

#include "jitweld/detail/cuda/calls/header_trace.hpp"
#include "jitweld/detail/cuda/calls/precompiled_folder.hpp"
#include "jitweld/detail/source/include_scan.hpp"
#include "tests/support/reference.hpp"

namespace test::source_staleness_test {

using namespace jw::detail;

struct fixture {
  scratch folder;
  jw::linker_config values = with_memory_cache();
  jw::link_options options{jw::sm(90)};

  // The kernel stores V. Its name tells the sources apart.
  jw::compiled_source compiled(const std::string& lead, int number = 0) const {
    const std::string text = cat({lead, "\n__global__ void k", number, "(long* p) { *p = V; }\n"});
    return must(linker(values).compile({folder.path(cat({"k", number, ".cu"})), text}, jw::code_kind::ptx, options));
  }

  bool stores(std::string_view value, const std::string& lead, int number = 0) const {
    return contains(compiled(lead, number).content().view(), value);
  }

  bool is_cached(const std::string& lead) const {
    compiled(lead);
    const std::uint64_t misses = values.cache.counters().misses;
    compiled(lead);
    return values.cache.counters().misses == misses;
  }

  // Also from a precompiled header, which the third source of a prefix uses.
  void expect_edit_is_seen(const std::string& header, const std::string& lead) const {
    for (const char* value : {"111111", "222222"}) {
      folder.write(header, cat({"#define V ", value}));
      for (int number = 0; number < 4; ++number) CHECK(stores(value, lead, number));
    }
  }

  bool is_precompiled(const std::string& lead, int number) const {
    const jw::cuda_source source{folder.path("k.cu"), cat({lead, "\n__global__ void k", number, "() {}"})};
    return contains(must(linker(values).link({source}, options)).plan().explain(), "were precompiled");
  }
};

TEST_CASE_FIXTURE(fixture, "a header beside a copy of CUB is scanned like any other") {
  folder.write("inc/cub/version.cuh", "");
  folder.write("inc/a.h", "#include \"../gen/v.h\"");
  options.source.include_dirs = {folder.path("inc")};
  expect_edit_is_seen("gen/v.h", "#include <a.h>");
  CHECK(is_cached("#include <a.h>\n#include <cub/version.cuh>"));
  CHECK(is_listed(compiled("#include <a.h>").headers(), os::real_path(folder.path("gen/v.h"))));
}

TEST_CASE_FIXTURE(fixture, "a header to which a copy of a library leads NVRTC is in the key") {
  options.source.include_dirs = {folder.path("inc"), folder.path("gen")};
  options.source.defines = {"CONFIG=<v.h>"};
  for (const char* include : {"#include CONFIG", "#include \"../../gen/v.h\""}) {
    folder.write("inc/thrust/version.h", include);
    expect_edit_is_seen("gen/v.h", "#include <thrust/version.h>");
    CHECK(is_cached("#include <thrust/version.h>"));
  }
  folder.write("inc/thrust/version.h", "#define V 1");
  CHECK(is_cached("#include <thrust/version.h>"));
  for (int number = 1; number < 4; ++number)
    CHECK(is_precompiled("#include <thrust/version.h>\n#define OTHER", number) == (number == 3));
}

TEST_CASE_FIXTURE(fixture, "so is one to which a macro leads the toolkit's own headers") {
  folder.write("kit/include/cuda_runtime_api.h", "#define CUDART_VERSION 13020");
  folder.write("kit/include/plugin.h", "#include PLUGIN");
  const std::string libraries = os::directory_of(os::real_path(toolkit_root() + "/lib/libnvrtc.so.13"));
  for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.2"})
    folder.write(cat({"kit/lib", name}), must(os::read_file(libraries + name)).view());
  values = with_memory_cache(config_under(folder.path("kit")));
  expect_edit_is_seen("v.h", cat({"#define PLUGIN \"", folder.path("v.h"), "\"\n#include <plugin.h>"}));
}

TEST_CASE_FIXTURE(fixture, "an NVRTC that cannot list its headers caches nothing that the scan is unsure of" *
                               needs_other_toolkits()) {
  values = with_memory_cache(config_under(other_toolkit("wheels-cu12")));
  folder.write("inc/cub/version.cuh", "#include \"../../gen/v.h\"");
  options.source.include_dirs = {folder.path("inc")};
  expect_edit_is_seen("gen/v.h", "#include <cub/version.cuh>");
  CHECK(is_cached("#include \"gen/v.h\""));
}

TEST_CASE_FIXTURE(fixture, "a trigraph, and a folder that NVRTC does not take as it is spelt, hide no header") {
  options.source.standard = jw::language_standard::cpp14;
  expect_edit_is_seen("v.h", "?\?=include \"v.h\"");
  CHECK(is_cached("?\?=include \"v.h\""));
  options.source.include_dirs = {folder.path("a ")};
  expect_edit_is_seen("a/w.h", "#include <w.h>");
  options.source.include_dirs = {"-", folder.path("b")};
  expect_edit_is_seen("b/v.h", "#include \"v.h\"");
}

// NVRTC's own list is evidence that the scan did not make.
TEST_CASE_FIXTURE(fixture, "the scan covers every header that NVRTC lists, wherever it holds itself complete") {
  folder.write(
      "inc/top.h",
      "#include \"sub/a.h\"\n%:include <digraph.h>\n#inc\\\nlude <spliced.h>\n# /* c */ include <commented.h>");
  folder.write("inc/sub/a.h", "#include \"../../outside.h\"\n#include_next <next.h>");
  for (const char* name :
       {"outside.h", "inc/digraph.h", "inc/spliced.h", "inc/commented.h", "more/next.h", "inc/first.h"})
    folder.write(name, "");
  folder.write("inc/cuda_fp16.hpp", "#include_next <cuda_fp16.hpp>");
  source_texts source{
      folder.path("k.cu"),
      "#include <top.h>\n#include <cuda_fp16.h>\n#include <cub/block/block_scan.cuh>\n#include <thrust/pair.h>",
      {},
      {}};
  source.options.include_dirs = {folder.path("inc"), folder.path("more")};
  source.options.flags = {"--pre-include=first.h"};
  const found_tool& nvrtc = find_nvrtc(values.toolchain);
  const include_scan scan(values, nvrtc, source, raw_flags(source.options.flags));
  REQUIRE((scan.is_complete && scan.obstacle.empty()));

  tool_call call{{"-arch=compute_90", "--no-cache", source.options.flags[0]},
                 {{source.name, jw::code_kind::cuda_source, source.text}},
                 jw::code_kind::ptx};
  for (const std::vector<std::string>& folders : {source.options.include_dirs, scan.toolkit->folders}) {
    for (const std::string& path : folders) call.flags.push_back("-I" + path);
  }
  const tool_result ran = must(run_nvrtc_listing_headers(values.toolchain, nvrtc, call));
  REQUIRE_MESSAGE(ran.status == 0, ran.logs.at(0).info);
  CHECK(ran.headers.value().size() > 300);
  for (const std::string& path : *ran.headers) CHECK_MESSAGE(scan.covers(path), path);
  CHECK(!scan.covers(folder.write("inc/unread.h", "")));
}

TEST_CASE_FIXTURE(fixture, "a header in memory is sought beside its includer, and then by its exact name") {
  const std::vector<jw::source_header> others{{"ops/b.cuh", "#define V 111111"},
                                              {"top.cuh", "#define V 111111"},
                                              {"ops/deep/c.cuh", "#define V 111111"},
                                              {"b.cuh", "#define V 222222"}};
  for (const char* name : {"b.cuh", "./b.cuh", "../top.cuh", "deep/c.cuh", "ops/b.cuh", "top.cuh"}) {
    INFO(name);
    const jw::source_header includer{"ops/a.cuh",
                                     cat({"#if __has_include(\"", name, "\")\n  # include \"", name, "\"\n#endif"})};
    std::vector<jw::source_header> all = others;
    all.push_back(includer);
    options.source = {};
    options.source.headers = all;
    CHECK(stores("111111", "#include \"ops/a.cuh\""));
    options.source.headers = {includer};
    options.source.bundles = {jw::header_bundle(others)};
    CHECK(stores("111111", "#include \"ops/a.cuh\""));
    options.source.headers = {};
    options.source.bundles = {jw::header_bundle(all)};
    CHECK(stores("111111", "#include \"ops/a.cuh\""));
  }
  options.source.headers = {
      {"ops/a.cuh", "#include <b.cuh>\nstatic_assert(sizeof(R\"(\n#include \"b.cuh\")\") == 18, \"\");"}};
  CHECK(stores("222222", "#include \"ops/a.cuh\""));
}

TEST_CASE_FIXTURE(fixture, "a precompiled header does not keep an edit that was made during its compile and undone") {
  bool edits = false;
  values.events = [&](const jw::event& news) {
    if (news.kind == jw::event_kind::compile_started && std::exchange(edits, false))
      folder.write("v.h", "constexpr int V = 222222;");
  };
  const std::string lead = "#include \"v.h\"";
  folder.write("v.h", "constexpr int V = 111111;");
  CHECK(stores("111111", lead, 1));
  edits = true;
  CHECK(stores("222222", lead, 2));
  folder.write("v.h", "constexpr int V = 111111;");
  for (int number = 2; number < 5; ++number) CHECK(stores("111111", lead, number));
}

TEST_CASE_FIXTURE(fixture, "a precompiled header keeps neither the name of another source nor a warning to itself") {
  folder.write("name.h", "#define V (long)__BASE_FILE__");
  folder.write("v.h", "#define V 1");
  for (int number = 0; number < 4; ++number) {
    CHECK(stores(cat({"107, ", '0' + number, ", 46, 99, 117"}), "#include \"name.h\"", number));  // "kN.cu"
    expect_words(compiled("#warning mine\n#include \"v.h\"", number).log(), {"mine"});
    expect_words(compiled("#define V 2\n#include \"v.h\"", number).log(), {"redefinition"});
  }
}

TEST_CASE_FIXTURE(fixture, "a precompiled header does not lose a #pragma pack" * needs_other_toolkits()) {
  values = with_memory_cache(newest_config());
  folder.write("pack.h", "#pragma pack(1)");
  const std::string lead = "#include \"pack.h\"\nstruct s { char a; int b; };\n#define V (111110 + sizeof(s))";
  for (int number = 0; number < 4; ++number) CHECK(stores("111115", lead, number));
}

TEST_CASE_FIXTURE(fixture, "a host and its workers keep their precompiled headers within one limit") {
  values = config_of(tools_with_worker());
  options.source.flags = {"--pch"};
  options.isolate = true;
  folder.write("v.h", "");
  const auto is_precompiled_at_once = [&](const std::string& lead) {
    is_precompiled(lead, 1);
    return is_precompiled(lead, 2);
  };
  REQUIRE(is_precompiled_at_once("#include \"v.h\""));

  // As if another worker had filled most of the folder. The file has no blocks.
  const os::temp_directory other({precompiled_folder::files_in(*precompiled_folder::get(values.toolchain))});
  REQUIRE(os::write_file(other.path() + "/other.pch", "", os::write_mode::create_private) == 0);
  std::filesystem::resize_file(other.path() + "/other.pch", std::uintmax_t{900} << 20);
  CHECK(!is_precompiled_at_once("#define SECOND\n#include \"v.h\""));
  std::filesystem::resize_file(other.path() + "/other.pch", 0);
  CHECK(is_precompiled_at_once("#define THIRD\n#include \"v.h\""));
}

bool can_mount_tmpfs() { return run({"sh", "-c", "unshare -rm mount -t tmpfs none /tmp"}).status == 0; }

TEST_CASE_FIXTURE(fixture,
                  "a full temporary folder costs the precompiled header and the list of headers, and not the host" *
                      doctest::skip(!can_mount_tmpfs())) {
  folder.write("small/unused", "");
  folder.write("inc/cub/version.cuh", "");
  for (const char* name : {"a", "b", "c"})
    folder.write(cat({name, ".cu"}), cat({"#include <cuda_fp16.h>\n__global__ void ", name, "() {}"}));
  for (const char* flag : {"--no-cache", "--isolate", "-Iinc"}) {
    const ran done =
        run({"unshare", "-rm", "sh", "-c", "mount -t tmpfs -o size=1m none small && TMPDIR=$PWD/small \"$@\"", "sh",
             os::real_path(os::environment_variable("JITWELD_TEST_CLI")), "link", "--toolkit", toolkit_root(),
             "--cache", folder.path(flag), "--arch=sm_90", "--jobs=1", flag, "a.cu", "b.cu", "c.cu"},
            folder.path());
    CHECK_MESSAGE(done.status == 0, done.err);
  }
}

TEST_CASE_FIXTURE(fixture, "the headers that came out of NVRTC are unpacked again when some or all are removed" *
                               needs_other_toolkits()) {
  for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.5"})
    folder.write(cat({"bare/lib", name}),
                 must(os::read_file(other_toolkit("wheels-13.5/nvidia/cu13/lib") + name)).view());
  const auto as_new_process = [this] {
    values = config_under(folder.path("bare"));
    values.cache = jw::cache({1 << 20, 1 << 28, folder.path("cache"), nullptr});
  };
  const std::string lead = "#include <cuda_fp16.h>\n#define V 111111";
  as_new_process();
  CHECK(stores("111111", lead, 1));
  REQUIRE(os::remove_file(os::glob(folder.path("cache"), "headers-*/cuda_fp16.h").at(0)));
  as_new_process();
  CHECK(stores("111111", lead, 2));
  os::remove_tree(folder.path("cache"));
  CHECK(stores("111111", lead, 3));
}

}  // namespace test::source_staleness_test
