// When a source hits the cache or a precompiled header, and when it must not.
#include "jitweld/utility/serialize.hpp"
#include "tests/support/reference.hpp"

namespace test::source_keys_test {

namespace os = jw::detail::os;

struct fixture {
  scratch folder;
  jw::linker_config values = fresh();
  jw::link_options options{jw::sm(90)};

  // As a new process would see it.
  jw::linker_config fresh(const std::string& root = toolkit_root()) const {
    return {jw::toolchain::under(root), jw::cache({1 << 26, 1 << 28, folder.path("cache"), nullptr}), {}, nullptr};
  }

  jw::linked_image link(const std::string& includes, const std::string& body = "") const {
    return must(linker(values).link(
        {jw::cuda_source{"k.cu", cat({includes, "\nextern \"C\" __global__ void NAME(int* p) {", body, "}"})}},
        options));
  }
  std::string name(const std::string& includes, const std::string& body = "") const {
    return kernel_names(link(includes, body));
  }
  bool hits(const std::string& includes) const {
    const std::uint64_t before = values.cache.counters().misses;
    link(includes);
    return values.cache.counters().misses == before;
  }
};

TEST_CASE_FIXTURE(fixture, "a source that reaches the toolkit's libraries is cached, also through its own -I") {
  const std::string includes =
      "#include <cub/warp/warp_reduce.cuh>\n#include <cooperative_groups.h>\n#include <utility>";
  for (const std::string& own : {std::string(), toolkit_root() + "/targets/x86_64-linux/include/cccl", folder.path()}) {
    if (!own.empty()) options.source.include_dirs = {own};
    CHECK(!hits(includes));
    CHECK(hits(includes));
    values = fresh();
    CHECK(hits(includes));
  }
}

TEST_CASE_FIXTURE(fixture, "an edit to the toolkit is noticed by a new process, and its path is in no key") {
  const std::string libraries = os::directory_of(os::real_path(toolkit_root() + "/lib/libnvrtc.so.13"));
  const auto toolkit_in = [&](const std::string& root, const std::string& name) {
    folder.write(root + "/include/cuda_runtime_api.h", "#define CUDART_VERSION 13020");
    folder.write(root + "/include/deep/inner.h", "#define NAME " + name);
    folder.write(root + "/include/outer.h", "#define WHICH <deep/inner.h>\n#include WHICH\n#include <deep/inner.h>");
    jw::toolchain_options tools;
    tools.roots = {folder.path(root), toolkit_root()};
    tools.nvrtc.path = folder.path("bare/lib/libnvrtc.so.13");
    values = fresh();
    values.toolchain = jw::toolchain(tools);
  };
  for (const char* name : {"/libnvrtc.so.13", "/libnvrtc-builtins.so.13.2"})
    folder.write(cat({"bare/lib", name}), must(os::read_file(libraries + name)).view());
  const std::string includes = "#include <outer.h>";
  options.source.flags = {"--pch", "-DPATH=a/b", "--restrict"};
  toolkit_in("here", "first");
  CHECK(name(includes) == "first");
  toolkit_in("there", "first");
  CHECK(hits(includes));

  // What an old process compiles after the edit must not be kept for the old headers.
  folder.write("there/include/deep/inner.h", "#define NAME other");
  CHECK(name(includes + "\n#define NEW") == "other");
  toolkit_in("here", "first");
  CHECK(name(includes + "\n#define NEW") == "first");
  toolkit_in("here", "third");
  CHECK(name(includes) == "third");

  options.source.include_dirs = {folder.path("own")};
  CHECK(name(includes) == "third");
  for (const char* value : {"aa", "bb"}) {
    folder.write("own/deep/inner.h", cat({"#define NAME ", value}));
    CHECK(name(includes) == value);
  }
}

TEST_CASE_FIXTURE(fixture, "a user's copy of CCCL is cached, and an edit to it is noticed at once") {
  folder.write("cccl/cub/version.cuh", "#define WHICH <cub/name.cuh>\n#include WHICH");
  options.source.include_dirs = {folder.path("cccl")};
  for (const char* value : {"aa", "bb"}) {
    folder.write("cccl/cub/name.cuh", cat({"#define NAME ", value}));
    CHECK(name("#include <cub/version.cuh>") == value);
    CHECK(hits("#include <cub/version.cuh>"));
  }
}

TEST_CASE_FIXTURE(fixture,
                  "harmless flags hit from another working directory, and the files that flags name are read") {
  folder.write("k.cu", "#include <cstdint>\n#include <name.h>\nextern \"C\" __global__ void NAME(FIRST) {}");
  const auto link_from = [this](const std::string& place) {
    folder.write(place + "/unused", "");
    return run_cli({"link", "--json", "--arch=sm_90", "--toolkit", toolkit_root(), "--cache", folder.path("cache"),
                    "--nvrtc-flag=--pch", "--nvrtc-flag=-I" + folder.path("inc"), "--nvrtc-flag=--pre-include=first.h",
                    folder.path("k.cu")},
                   folder.path(place))
        .out;
  };
  folder.write("inc/first.h", "#define FIRST");
  folder.write("inc/name.h", "#define NAME aa");
  expect_words(link_from("build"), {"\"hits\": 0"});
  expect_words(link_from("run"), {"\"misses\": 0"});
  CHECK(os::list_directory(folder.path("build")).size() == 1);
  folder.write("inc/name.h", "#define NAME bb");
  expect_words(link_from("run"), {"\"bb\""});
  folder.write("inc/first.h", "#error edited");
  expect_words(link_from("run"), {"edited"});
}

TEST_CASE_FIXTURE(fixture, "the plan says why a source is not cached") {
  options.source.headers = {{"clock.h", "const char built[] = __TIME__;"}};
  expect_words(link("").plan().explain(), {"k.cu is not cached", "clock.h uses __TIME__"});
  options.source.headers = {};
  expect_words(link("#define H <cstdio>\n#if __has_include(H)\n#endif").plan().explain(),
               {"k.cu is not cached", "macro"});
  options.source.flags = {"--time=" + folder.path("times")};
  expect_words(link("").plan().explain(), {"k.cu is not cached", "--time="});
  options.source.flags = {};
  CHECK(!contains(link("").plan().explain(), "not cached"));
}

TEST_CASE_FIXTURE(fixture, "a bundle is in the key by its content, and not in the entry") {
  const auto bundle = [](const std::string& name) {
    return jw::header_bundle(
        {{"lib/top.h", "\xEF\xBB\xBF#include \"lib/name.h\"\n#include <disk.h>\n//" + std::string(1 << 20, 'x')},
         {"lib/name.h", "#ifndef NAME\n#define NAME " + name + "\n#endif"}});
  };
  const std::string includes = "#include <lib/top.h>";
  folder.write("inc/disk.h", "");
  options.source.include_dirs = {folder.path("inc")};
  options.source.bundles = {bundle("aa")};
  CHECK(name(includes) == "aa");
  options.source.bundles = {bundle("aa")};
  CHECK(hits(includes));
  options.source.bundles = {bundle("bb"), bundle("aa")};
  CHECK(name(includes) == "bb");
  options.source.headers = {{"lib/name.h", "#define NAME cc"}};
  CHECK(name(includes) == "cc");
  folder.write("inc/disk.h", "#undef NAME\n#define NAME dd");
  CHECK(name(includes) == "dd");
  CHECK(values.cache.counters().memory_bytes < 1 << 19);
  for (const std::string& entry : os::glob(folder.path("cache"), "*/*.jw")) CHECK(os::status_of(entry).size < 1 << 19);

  options.source.bundles = {jw::header_bundle({{"a.h", ""}, {"a.h", ""}})};
  expect_error(linker().link({jw::cuda_source{"int x;"}}, options), jw::error_kind::bad_input,
               {"two headers named a.h"});
}

bool is_precompiled(const jw::linked_image& image) { return contains(image.plan().explain(), "were precompiled"); }

TEST_CASE_FIXTURE(fixture, "a prefix that repeats is precompiled, and an edited header is never stale") {
  const std::string includes = "// A comment.\n#include <disk.h>\n#include \"memory.h\"";
  options.source.include_dirs = {folder.path()};
  int serial = 0;
  const auto three_links = [&](const std::string& expected) {
    for (int i = 0; i < 3; ++i) {
      const jw::linked_image image = link(includes, cat({"*p = ", ++serial, ";"}));
      CHECK(kernel_names(image) == expected);
      CHECK(is_precompiled(image) == (i == 2));
    }
  };
  folder.write("disk.h", "#define JOIN(x) disk1_##x");
  options.source.headers = {{"memory.h", "#define NAME JOIN(memory1)"}};
  three_links("disk1_memory1");
  folder.write("disk.h", "#define JOIN(x) disk2_##x");
  three_links("disk2_memory1");
  options.source.headers[0].text = "#define NAME JOIN(memory2)";
  three_links("disk2_memory2");

  folder.write("disk.h", "#define JOIN(x) disk1_##x");
  options.source.headers[0].text = "#define NAME JOIN(memory1)";
  three_links("disk1_memory1");
  expect_error(linker(values).link({jw::cuda_source{"k.cu", includes + "\nwrong;"}}, options),
               jw::error_kind::compile_failed, {"k.cu:4"});

  folder.write("disk.h", "#warning mind this\n#define JOIN(x) x");
  for (int i = 0; i < 3; ++i) expect_words(warnings_of(link(includes, cat({"*p = ", i, ";"}))), {"mind this"});
}

TEST_CASE_FIXTURE(fixture, "CUB is precompiled on the newest release, to NVRTC's own code" * needs_other_toolkits()) {
  values = fresh(other_toolkit("wheels-13.5"));
  options.source.flags = {"-pch"};
  const std::string includes =
      "#include <cub/block/block_radix_sort.cuh>\n#include <cub/block/block_reduce.cuh>\nstatic __device__ int own;";
  const std::string body =
      "using B = cub::BlockReduce<int, 64>; __shared__ B::TempStorage t; *p = B(t).Sum(p[threadIdx.x]) + own++;";
  link(includes);
  const jw::linked_image second = link(includes, body);
  CHECK(is_precompiled(second));
  values = newest_config();
  options.source.flags = {};
  const jw::linked_image plain = link(includes, body);
  CHECK(!is_precompiled(plain));
  expect_same_meaning(second.code(), plain.code());
}

}  // namespace test::source_keys_test
