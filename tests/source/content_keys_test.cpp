// A source's key follows the content of its headers: through computed includes, and to other folders.
#include <filesystem>

#include <thread>
#include "tests/support/reference.hpp"

namespace test::source_content_keys_test {

namespace os = jw::detail::os;
namespace fs = std::filesystem;

struct fixture {
  scratch folder;
  jw::toolchain tools{tools_with_worker()};
  jw::link_options options{jw::sm(90)};
  std::string lead = "#include <lib.h>";
  bool has_compiled = false;
  jw::event_sink on_event;

  // With nothing in memory, as in a new process.
  jw::result<jw::compiled_source> compile() {
    has_compiled = false;
    const auto sink = [this](const jw::event& news) {
      if (news.kind != jw::event_kind::compile_started) return;
      has_compiled = true;
      if (on_event) on_event(news);
    };
    const jw::linker_config values{tools, jw::cache({1 << 26, 1 << 28, folder.path("cache"), nullptr}), {}, sink};
    const std::string text = lead + "\n__global__ void k(long* p) { *p = V; }\n";
    return linker(values).compile({folder.path("k.cu"), text}, jw::code_kind::ptx, options);
  }

  bool stores(int value) { return contains(must(compile()).content().view(), cat({" ", value, ";"})); }
  bool hits_with(int value) { return stores(value) && !has_compiled; }
  std::string define(const std::string& header, int value) const {
    return folder.write(header, cat({"#pragma once\n#define V ", value, "\n"}));
  }
  void search(std::initializer_list<const char*> folders) {
    options.source.include_dirs.clear();
    for (const char* name : folders) options.source.include_dirs.push_back(folder.path(name));
  }
  void expect_cached_and_edit_seen(const std::string& header) {
    for (const int value : {1111, 2222}) {
      define(header, value);
      CHECK(stores(value));
      CHECK(hits_with(value));
    }
  }
};

TEST_CASE_FIXTURE(fixture, "a computed include is cached wherever it leads") {
  search({"inc"});
  folder.write("far/deep/file", "");
  folder.link_to("inc/link", folder.path("far/deep"));
  const std::pair<std::string, const char*> ways[] = {
      {"<v.h>", "inc/v.h"},           {"\"sub/w.h\"", "inc/sub/w.h"}, {"<../up.h>", "up.h"},
      {"<link/x.h>", "far/deep/x.h"}, {"<link/../y.h>", "far/y.h"},   {cat({"\"", folder.path("z.h"), "\""}), "z.h"}};
  for (const auto& [name, header] : ways) {
    INFO(name);
    folder.write("inc/lib.h", cat({"#define STD(n) <n>\n#include STD(cstdint)\n#define H ", name, "\n#include H\n"}));
    expect_cached_and_edit_seen(header);
    CHECK(jw::detail::is_listed(must(compile()).headers(), os::real_path(folder.path(header))));
  }
}

TEST_CASE_FIXTURE(fixture, "so is one in memory, one behind another, and one that has #line") {
  search({"inc"});
  lead = "#include <memory.h>";
  options.source.bundles = {jw::header_bundle(std::vector<jw::source_header>{{"memory.h", "#include FIRST"}})};
  options.source.defines = {"FIRST=<a/first.h>"};
  for (const char* name : {"one.h", "two.h", "one.h"}) {
    folder.write("inc/a/first.h", cat({"#line 1 \"first.in\"\n#define NEXT \"", name, "\"\n#include NEXT\n"}));
    expect_cached_and_edit_seen(cat({"inc/a/", name}));
  }
}

TEST_CASE_FIXTURE(fixture, "nested #line directives do not crash a host that lists headers again and again") {
  search({"inc"});
  folder.write("inc/lib.h", "#define H <outer.h>\n#include H");
  folder.write("inc/outer.h", "#line 1 \"outer.y\"\n#include <cstdint>\n#include <inner.h>");
  for (int value = 1000; value < 1008; ++value) {
    folder.write("inc/inner.h", cat({"#line 1 \"a.y\"\n#line 1 \"b.y\"\n#line 1 \"c.y\"\n#define V ", value}));
    CHECK(stores(value));
    CHECK(hits_with(value));
  }
}

TEST_CASE_FIXTURE(fixture, "a new file that shadows a computed include is seen") {
  search({"first", "second", "third"});
  folder.write("third/lib.h", "#include <in/user.h>");
  folder.write("third/in/user.h", "#define H \"deep/v.h\"\n#include H");
  int value = 1000;
  for (const char* place : {"third", "second", "first", "third/in"}) {
    define(cat({place, "/deep/v.h"}), ++value);
    CHECK(stores(value));
    CHECK(hits_with(value));
  }
  fs::remove(folder.path("third/in/deep/v.h"));
  CHECK(stores(value - 1));

  // Also one that takes the place of the toolkit's.
  lead = "#define H <cuda/std/cstddef>\n#include H\n#ifndef V\n#define V 5555\n#endif";
  CHECK(stores(5555));
  define("second/cuda/std/cstddef", 6666);
  CHECK(stores(6666));
}

TEST_CASE_FIXTURE(fixture, "a link that is led elsewhere is seen, even if #pragma once hid it from NVRTC's list") {
  search({"inc"});
  folder.write("inc/lib.h", "#include \"sub/v.h\"\n#define H <alias.h>\n#include H");
  folder.link_to("inc/alias.h", define("inc/sub/v.h", 1111));
  CHECK(stores(1111));
  CHECK(hits_with(1111));
  fs::remove(folder.path("inc/alias.h"));
  folder.link_to("inc/alias.h", folder.write("other.h", "#undef V\n#define V 2222"));
  CHECK(stores(2222));
}

TEST_CASE_FIXTURE(fixture, "a header that is written during the compile leaves no entry") {
  search({"inc"});
  folder.write("inc/lib.h", "#define H <v.h>\n#include H");
  define("inc/v.h", 1111);
  on_event = [this](const jw::event& /*news*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    define("inc/v.h", 2222);
  };
  CHECK(stores(2222));
  on_event = nullptr;
  CHECK(!hits_with(2222));
  CHECK(hits_with(2222));
}

TEST_CASE_FIXTURE(fixture, "sources with computed includes are precompiled, and an edit behind one is seen") {
  search({"inc"});
  folder.write("inc/lib.h", "#define H <v.h>\n#include H");
  const jw::linker_config values = with_memory_cache(config_of(tools_with_worker()));
  for (const char* name : {"before", "after"}) {
    folder.write("inc/v.h", cat({"#define NAME ", name}));
    for (int number = 0; number < 3; ++number) {
      const std::string text = cat({lead, "\nextern \"C\" __global__ void NAME(int* p) { *p = ", number, "; }"});
      const jw::linked_image image = must(linker(values).link({jw::cuda_source{"k.cu", text}}, options));
      CHECK(kernel_names(image) == name);
      CHECK(contains(image.plan().explain(), "were precompiled") == (number == 2));
    }
  }
}

TEST_CASE_FIXTURE(fixture, "the cache hits when the headers have moved, and names them where they are now") {
  for (const char* include : {"#include <sub/v.h>", "#define H <sub/v.h>\n#include H"}) {
    folder.write("old/lib.h", "#warning hello\n");
    define("old/sub/v.h", 1111);
    lead = cat({"#include <lib.h>\n", include});
    search({"old"});
    options.source.flags = {};
    CHECK(stores(1111));
    fs::rename(folder.path("old"), folder.path("new"));
    search({});
    options.source.flags = {"-I", folder.path("new")};
    CHECK(hits_with(1111));
    const jw::compiled_source moved = must(compile());
    CHECK(jw::detail::is_listed(moved.headers(), os::real_path(folder.path("new/sub/v.h"))));
    expect_words(moved.log(), {folder.path("new/lib.h(1)")});

    // Line information holds the paths.
    options.line_info = true;
    CHECK(stores(1111));
    fs::rename(folder.path("new"), folder.path("old"));
    options.source.flags = {"-I", folder.path("old")};
    CHECK(!hits_with(1111));
    options.line_info = false;
  }
}

TEST_CASE_FIXTURE(fixture, "an absolute name does not move with its folder") {
  const std::string root = folder.path().substr(1);
  const std::string in_parts = cat({"#define AT(root) </root/old/v.h>\n#include AT(", root, ")"});
  for (const std::string& include : {cat({"#define H \"/", root, "/old/v.h\"\n#include H"}), in_parts}) {
    lead = include;
    define("old/v.h", 1111);
    define("new/v.h", 1111);
    search({"old"});
    CHECK(stores(1111));
    search({"new"});
    define("old/v.h", 2222);
    CHECK(stores(2222));
    if (include == in_parts) continue;
    fs::remove(folder.path("old/v.h"));
    expect_error(compile(), jw::error_kind::compile_failed, {"v.h"});
  }
}

TEST_CASE_FIXTURE(fixture, "an entry holds no copy of its headers") {
  search({"inc"});
  folder.write("inc/lib.h", "#define V 1111\n" + std::string(1 << 20, '\n'));
  CHECK(stores(1111));
  CHECK(jw::detail::bytes_used_in(folder.path("cache")) < 1 << 18);
}

TEST_CASE("a source of templates gives the same bytes in every process, and no other source has its names") {
  const scratch folder;
  const auto ptx_of = [&folder](int value, const char* target) {
    folder.write("k.cu", cat({"namespace { __device__ int n = ", value, "; }\n",
                              "template <class T> __global__ void k(T* p) { *p = n++; }"}));
    return run_cli({"compile", "--no-cache", "--toolkit", toolkit_root(), "--arch", target, "--emit=ptx", "-o", "-",
                    "--name-expression=k<int>", folder.path("k.cu")})
        .out;
  };
  const auto name_in = [](const std::string& ptx) {
    return std::string(jw::detail::before(jw::detail::after(ptx, "_GLOBAL__N_"), " "));
  };
  const std::string first = ptx_of(1, "sm_90");
  CHECK(ptx_of(1, "sm_90") == first);
  CHECK(name_in(ptx_of(1, "sm_80")) == name_in(first));
  CHECK(name_in(ptx_of(2, "sm_90")) != name_in(first));
}

}  // namespace test::source_content_keys_test
