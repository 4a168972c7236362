// Links behind the cache: a hit is never wrong, and no fault of the folder fails a link.
#include <sys/stat.h>

#include "jitweld/utility/serialize.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/reference.hpp"

namespace test::link_caching_test {

namespace os = jw::detail::os;

struct fixture {
  scratch folder;
  jw::linker_config values = fresh();

  // As a new process would see it.
  jw::linker_config fresh() const {
    return {config().toolchain, jw::cache({1 << 26, 1 << 28, folder.path("cache"), nullptr}), {}, nullptr};
  }

  // How many things had to be made.
  std::uint64_t misses(const jw::code_library& inputs, const jw::link_options& options = jw::sm(90),
                       const char* route = "default") const {
    const std::uint64_t before = values.cache.counters().misses;
    must(linker_for(route, values).link(inputs, options));
    return values.cache.counters().misses - before;
  }

  std::vector<std::string> cli(const std::string& output) const {
    return {"link",         "--arch=sm_90",      "--toolkit",
            toolkit_root(), "--cache",           folder.path("cache"),
            "-o",           folder.path(output), folder.write("m.ptx", ptx_text(large_kernels(6)))};
  }
};

TEST_CASE_FIXTURE(fixture, "a hit gives all that the miss gave, from memory and from disk") {
  jw::source_options names;
  names.name_expressions = {"k<1>"};
  const jw::code_library mixed{
      jw::cuda_source{"w.cu", "template <int> __global__ void k() { int idle; }"}.with_options(names),
      module_of("large.ptx", large_kernels(2)), input("cases/wrong-kind-of-file/host.o")};
  for (const jw::code_library& inputs : {mixed, jw::code_library{input("caller.ltoir"), input("callee.cu")}}) {
    const jw::bytes cold = must(serialize(must(linker(values).link(inputs, jw::sm(90)))));
    for (const jw::linker_config& warm : {values, fresh()}) {
      const std::uint64_t before = warm.cache.counters().misses;
      CHECK(must(serialize(must(linker(warm).link(inputs, jw::sm(90))))) == cold);
      CHECK(warm.cache.counters().misses == before);
    }
  }
}

TEST_CASE_FIXTURE(fixture, "each field of a link's key causes a miss") {
  const jw::code_library inputs{input("caller.ltoir"), input("callee.ltoir")};
  CHECK(misses(inputs) == 1);
  using change = void (*)(jw::link_options&);
  const change changes[] = {[](jw::link_options& o) { o.target = jw::sm(100); },
                            [](jw::link_options& o) { o.target->suffix = jw::arch_suffix::a; },
                            [](jw::link_options& o) { o.output = jw::output_kind::ptx; },
                            [](jw::link_options& o) { o.kernels = {"fill"}; },
                            [](jw::link_options& o) { o.variables = {"fill"}; },
                            [](jw::link_options& o) { o.remove_unused_variables = true; },
                            [](jw::link_options& o) { o.max_registers = 40; },
                            [](jw::link_options& o) { o.optimize = false; },
                            [](jw::link_options& o) { o.debug = true; },
                            [](jw::link_options& o) { o.line_info = true; },
                            [](jw::link_options& o) { o.ftz = true; },
                            [](jw::link_options& o) { o.ftz = false; },
                            [](jw::link_options& o) { o.precise_division = false; },
                            [](jw::link_options& o) { o.precise_sqrt = false; },
                            [](jw::link_options& o) { o.fma = false; },
                            [](jw::link_options& o) { o.split_compile = 0; },
                            [](jw::link_options& o) { o.split_compile_extended = 0; },
                            [](jw::link_options& o) { o.verbose = true; },
                            [](jw::link_options& o) { o.ptxas_flags = {"-O2"}; },
                            [](jw::link_options& o) { o.linker_flags = {"-O3"}; }};
  for (const change& set : changes) {
    INFO("change ", &set - changes);
    jw::link_options options(jw::sm(90));
    set(options);
    CHECK(misses(inputs, options) == 1);
    CHECK(misses(inputs, options) == 0);
  }
  CHECK(misses({input("callee.ltoir"), input("caller.ltoir")}) == 1);
  CHECK(misses({input("caller.ltoir"), jw::ltoir{"renamed", input_bytes("callee.ltoir")}}) == 1);
  CHECK(misses({input("caller.ltoir"), jw::cubin{"callee.ltoir", input_bytes("callee.cubin")}}) == 1);
  CHECK(misses(inputs, jw::sm(90), "staged<ptxas, nvjitlink>") == 1);
  values.executor.jobs = 7;
  CHECK(misses(inputs) == 0);
}

TEST_CASE_FIXTURE(fixture, "another release of the linker misses, and the same one at another path hits" *
                               needs_other_toolkits()) {
  for (const auto& [toolkit, expected] :
       {std::pair("nvjitlink-13.0", 1), {"nvjitlink-12.9", 1}, {"nvjitlink-13.2", 1}, {"wheels-cu13", 0}}) {
    values.toolchain = jw::toolchain::under(other_toolkit(toolkit));
    CHECK(misses({module_of("k", kernel_text("k"))}) == expected);
  }
}

TEST_CASE_FIXTURE(fixture, "ptxas is known by its content, wherever it is") {
  const auto use = [this](const std::string& name, const char* comment) {
    jw::toolchain_options options;
    options.roots = {toolkit_root()};
    options.ptxas = folder.write_script(name, cat({"exec '", toolkit_root(), "/bin/ptxas' \"$@\" # ", comment}));
    values.toolchain = jw::toolchain(options);
    return misses({module_of("m", large_kernels(2))});
  };
  CHECK(use("here/ptxas", "A") == 3);
  CHECK(use("there/ptxas", "A") == 0);
  CHECK(use("here/ptxas", "B") == 3);

  // A script that stays the same, in front of a program that does not.
  jw::toolchain_options options;
  options.roots = {toolkit_root()};
  options.ptxas = folder.write_script(
      "ptxas", cat({"'", toolkit_root(), "/bin/ptxas' \"$@\" && [ \"$1\" != --version ] || echo \"$PATCH\""}));
  for (const char* patch : {"first", "second"}) {
    const scoped_variable level("PATCH", patch);
    values.toolchain = jw::toolchain(options);
    CHECK(misses({module_of("m", large_kernels(2))}) == 3);
  }
}

TEST_CASE_FIXTURE(fixture, "after an edit only that kernel is compiled, and only wanted kernels ever are") {
  const jw::link_options all = relocatable(jw::sm(90));
  jw::link_options options = all;
  options.kernels = {"k1", "k2"};
  CHECK(misses({module_of("m", large_kernels(5))}, options) == 1 + 2);
  CHECK(misses({module_of("m", large_kernels(5))}, all) == 1 + 3);
  CHECK(misses({module_of("renamed", kernel_text("new", 1, {}, large) + large_kernels(5))}, all) == 1 + 1);
  options.kernels = {"k4"};
  CHECK(misses({module_of("m", large_kernels(5))}, options) == 1);
  options.max_registers = 40;
  CHECK(misses({module_of("m", large_kernels(5))}, options) == 1 + 1);
}

TEST_CASE_FIXTURE(fixture, "a real producer's renumbering does not spoil the other pieces") {
  const auto compiled = [](const std::string& source) {
    jw::link_options options(jw::sm(90));
    options.line_info = true;
    return jw::ptx{
        "m", inflated(std::get<jw::ptx>(must(linker().compile({"m.cu", source}, jw::code_kind::ptx, options)).code())
                          .content()
                          .view())};
  };
  const auto kernel = [](const char* name) {
    return cat({"extern \"C\" __global__ void ", name,
                "(int* p, int (*f)(int)) { int a[32]; for (int i = 0; i < *p; ++i) a[p[i]] = f(i); printf(\"", name,
                " %d\", a[*p]); }"});
  };
  const std::string rest = "\n" + kernel("b") + "\n" + kernel("c");
  CHECK(misses({compiled(rest)}, relocatable(jw::sm(90))) == 1 + 2);
  CHECK(misses({compiled(kernel("a") + rest)}, relocatable(jw::sm(90))) == 1 + 1);
}

TEST_CASE_FIXTURE(fixture, "source misses after any header changes, even with the same size and time") {
  folder.write("src/near.h", "#include <deep.h>");
  const std::string deep = folder.write("second/deep.h", "#define NAME aa");
  jw::link_options options(jw::sm(90));
  options.source.include_dirs = {folder.path("first"), folder.path("second")};
  const auto name = [&](const std::string& text = "#include \"near.h\"") {
    return kernel_names(must(linker(values).link(
        {jw::cuda_source{folder.path("src/k.cu"), text + "\nextern \"C\" __global__ void NAME() {}"}}, options)));
  };
  CHECK(name() == "aa");
  CHECK(name() == "aa");
  CHECK(values.cache.counters().memory_hits == 2);

  struct stat old{};
  REQUIRE(stat(deep.c_str(), &old) == 0);
  folder.write("second/deep.h", "#define NAME bb");
  const timespec times[] = {old.st_atim, old.st_mtim};
  REQUIRE(utimensat(AT_FDCWD, deep.c_str(), times, 0) == 0);
  CHECK(name() == "bb");
  folder.write("first/deep.h", "#define NAME cc");
  CHECK(name() == "cc");

  for (const char* text :
       {"#define WHICH <deep.h>\n#include WHICH", "#\finclude <deep.h>", "#/**/inc\\\nlude/* */<deep.h>"}) {
    for (const char* value : {"dd", "ee"}) {
      folder.write("first/deep.h", cat({"#define NAME ", value}));
      CHECK(name(text) == value);
    }
  }
  const std::string optional = "#if __has_include(<maybe.h>)\n#define NAME found\n#endif";
  const std::string handed_on = "#define HAS __has_include\n#if HAS(<maybe.h>)\n#define NAME found\n#endif";
  CHECK(name(optional) == "NAME");
  CHECK(name(handed_on) == "NAME");
  folder.write("second/maybe.h", "");
  CHECK(name(optional) == "found");
  CHECK(name(handed_on) == "found");
  options.source.headers = {{"given.h", "#define NAME ff"}};
  CHECK(name("#include \"given.h\"") == "ff");
  options.source.headers[0].text = "#define NAME gg";
  CHECK(name("#include \"given.h\"") == "gg");
}

TEST_CASE_FIXTURE(fixture, "the folder is the user's and private, and the variables are honoured") {
  const scoped_variable home("XDG_CACHE_HOME", folder.path("home"));
  const scoped_variable unset("JITWELD_CACHE_DIR", nullptr);
  values.cache = jw::cache();
  CHECK(!os::status_of(folder.path("home")).exists);
  CHECK(misses({input("alone.cubin")}) == 1);
  struct stat made{};
  REQUIRE(stat(folder.path("home/jitweld").c_str(), &made) == 0);
  CHECK((made.st_mode & 077) == 0);

  REQUIRE(chmod(folder.path("home/jitweld").c_str(), 0777) == 0);
  values.cache = jw::cache();
  CHECK(misses({input("alone.cubin")}) == 1);

  const scoped_variable moved("JITWELD_CACHE_DIR", folder.path("moved"));
  CHECK(jw::cache().directory() == folder.path("moved"));
  for (const char* variable : {"JITWELD_CACHE_DISABLE", "CUDA_CACHE_DISABLE"}) {
    const scoped_variable zero(variable, "0");
    CHECK(jw::cache().enabled());
    const scoped_variable one(variable, "1");
    CHECK(!jw::cache().enabled());
  }
  jw::link_options options(jw::sm(90));
  options.use_cache = false;
  CHECK(misses({input("alone.ptx")}, options) == 0);
}

TEST_CASE_FIXTURE(fixture,
                  "racing processes, killed writers, and a full or read-only folder all end in the right link") {
  const jw::bytes right = must(linker().link({module_of("m", large_kernels(6))}, jw::sm(90))).code();
  const auto shell = [this](const char* script) {
    std::vector<std::string> line{"sh", "-c", script, os::real_path(os::environment_variable("JITWELD_TEST_CLI"))};
    jw::detail::append(line, cli("out"));
    os::remove_file(folder.path("out"));
    const ran result = run(line, folder.path());
    CHECK_MESSAGE(result.status == 0, result.err);
  };
  const auto output = [this] { return must(os::read_file(folder.path("out"))); };
  shell(R"(for i in 1 2 3 4; do ("$0" "$@" || touch failed) & done; wait; test ! -e failed)");
  CHECK(output() == right);
  // A file size limit kills the writer in mid-entry.
  shell(R"(rm -r cache; (ulimit -c 0; ulimit -f 200; "$0" "$@"); ls cache/*/*.part && "$0" "$@")");
  CHECK(output() == right);
  // With the signal ignored, the same limit fails the write as a full disk does.
  shell(R"(rm -r cache; trap '' XFSZ; ulimit -f 200; "$0" "$@" && ! ls cache/*/*.part)");
  CHECK(output() == right);
  // Nothing can be made under /proc, even by root.
  shell(R"("$0" "$@" --cache /proc/sys/jitweld)");
  CHECK(output() == right);
}

}  // namespace test::link_caching_test
