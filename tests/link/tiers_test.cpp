// The tiers of a cache and its upkeep; what events and dumps tell; and nvJitLink's option strings.
#include <sys/stat.h>

#include "jitweld/utility/link_flags.hpp"
#include "tests/support/fixtures.hpp"

namespace test::link_tiers_test {

namespace os = jw::detail::os;

struct map_store : jw::cache_store {
  std::optional<jw::bytes> load(const std::string& name) override {
    return entries.count(name) != 0 ? std::optional(entries.at(name)) : std::nullopt;
  }
  bool save(const std::string& name, std::string_view entry) override {
    return entries.insert_or_assign(name, entry), true;
  }
  std::map<std::string, jw::bytes> entries;
};

jw::linked_image link_with(const jw::cache& cache, int value) {
  jw::linker_config values = config();
  values.cache = cache;
  return must(linker_for("nvjitlink", values).link({module_of("m", kernel_text("k", value))}, jw::sm(90)));
}

std::size_t entries_in(const scratch& folder) { return jw::detail::cache_files_in(folder.path()).size(); }

TEST_CASE("a cache looks in its read-only folders, its own folder and then its store") {
  const scratch shipped;
  const scratch own;
  const auto store = std::make_shared<map_store>();
  link_with(jw::cache({0, 1 << 20, shipped.path(), nullptr}), 1);
  link_with(jw::cache({0, 1 << 20, own.path(), store}), 2);
  CHECK(entries_in(own) == 0);

  const jw::cache tiers({0, 1 << 20, own.path(), store, {shipped.path()}, true});
  for (const int value : {1, 2, 3}) link_with(tiers, value);
  CHECK(tiers.counters().store_hits == 2);
  CHECK(entries_in(shipped) == 1);
  CHECK(entries_in(own) == 2);
  CHECK(store->entries.size() == 2);

  const scoped_variable named("JITWELD_CACHE_READ_ONLY", own.path("absent") + ":" + shipped.path());
  const jw::cache from_environment({0, 0, "unused", nullptr});
  expect_words(link_with(from_environment, 1).plan().explain(), {"absent is not used, as it does not exist"});
  CHECK(from_environment.counters().store_hits == 1);
}

TEST_CASE("a folder that is not used says why, in the plan and in doctor") {
  const scratch folder;
  const std::string under_file = folder.write("file", "") + "/cache";
  expect_words(link_with(jw::cache({0, 1 << 20, under_file, nullptr}), 1).plan().explain(),
               {"cannot be written", "JITWELD_CACHE_DIR"});
  expect_words(run_cli({"doctor", "--toolkit", toolkit_root(), "--cache", under_file}).out,
               {"file/cache cannot be written"});
  REQUIRE(chmod(folder.path().c_str(), 0777) == 0);
  expect_words(link_with(jw::cache({0, 1 << 20, folder.path(), nullptr}), 1).plan().explain(), {"everyone can write"});
}

TEST_CASE("prune removes the least recently used, and clear the rest, but no other file") {
  const scratch folder;
  const std::string other = folder.write("ab/notes.txt", "mine");
  const jw::cache cache({1 << 20, 1 << 20, folder.path(), nullptr});
  for (const int value : {1, 2, 3}) link_with(cache, value);
  must(cache.prune(cache.counters().disk_bytes - 1));
  CHECK(entries_in(folder) == 2);
  const jw::cache later({0, 1 << 20, folder.path(), nullptr});
  for (const int value : {2, 3}) link_with(later, value);
  CHECK(later.counters().misses == 0);

  must(cache.clear());
  CHECK(entries_in(folder) + cache.counters().disk_bytes + cache.counters().memory_bytes == 0);
  link_with(cache, 3);
  CHECK(cache.counters().misses == 4);
  CHECK(os::status_of(other).exists);
}

TEST_CASE("events tell each stage's time, why a link missed, and its end") {
  std::string told;
  std::chrono::nanoseconds stages{0};
  jw::linker_config values = config();
  values.cache = jw::cache({1 << 20, 0, "unused", nullptr});
  values.detailed_events = true;
  values.events = [&](const jw::event& news) {
    if (news.kind == jw::event_kind::cache_miss) told += cat({"miss: ", news.reason, "\n"});
    if (news.kind == jw::event_kind::stage_finished) told += cat({to_string(news.stage), " "}), stages += news.duration;
    if (news.kind != jw::event_kind::link_finished) return;
    CHECK(news.duration >= std::exchange(stages, {}));
    told += cat({"end(", news.reason, ")"});
  };
  const auto link = [&](const std::string& body, const jw::link_options& options = jw::sm(90)) {
    static_cast<void>(linker(values).link({module_of("a", kernel_text("k")), module_of("b", body)}, options));
    return std::exchange(told, {});
  };
  expect_words(link(""), {"validate read_inputs select_route miss: no entry is stored", "final_link verify end()"});
  CHECK(link("") == "validate read_inputs select_route look_up end()");
  expect_words(link("//"), {"this changed: b\n"});
  expect_words(link("//", jw::sm(80)), {"this changed: the target\n"});
  expect_words(link(kernel_text("k", 1)), {"end(the kernel 'k' is defined in both"});
  jw::link_options uncached(jw::sm(90));
  uncached.use_cache = false;
  expect_words(link("", uncached), {"miss: the cache is off"});
}

TEST_CASE("a dump has the headers that a failed compile read, and replays without the originals") {
  const scratch folder;
  folder.write("project/inc/outer.h", "#include \"../deep/inner.h\"\n");
  folder.write("project/deep/inner.h", "#error the inner header was read\n");
  jw::link_options options(jw::sm(90));
  options.source.include_dirs = {folder.path("project/inc")};
  {
    const scoped_variable dump("JITWELD_DUMP", folder.path("dump"));
    expect_error(linker().link({jw::cuda_source{"#include <outer.h>\n"}}, options), jw::error_kind::compile_failed);
  }
  os::remove_tree(folder.path("project"));
  const scoped_variable program("JITWELD", os::real_path(os::environment_variable("JITWELD_TEST_CLI")));
  expect_words(
      run({"sh", os::glob(folder.path("dump"), "*/replay.sh").at(0), "--no-cache", "--toolkit", toolkit_root()}).err,
      {"the inner header was read"});
}

TEST_CASE("nvJitLink's option strings become typed options") {
  const jw::link_options options = must(jw::parse_link_options(
      {"-arch=sm_90a", "-maxrregcount=40", "-lto", "-O0", "-ftz=1", "-fma=false", "-kernels-used=a", "-kernels-used=b",
       "--no-cache", "-Xptxas=-dlcm=cg", "-split-compile=0", "-Ofc=max"}));
  CHECK(jw::detail::join(jw::detail::flags_of(options, jw::detail::phase_set{127}), " ") ==
        "--arch sm_90a --kernel a --kernel b --max-registers 40 --no-optimize --lto --split-compile 0 --ftz --no-fma "
        "--ptxas-flag -dlcm=cg --linker-flag -Ofc=max --no-cache");
  for (const char* wrong : {"-r", "-G", "lto", "-ftz=2", "-arch=90x", "-maxrregcount=", "-lto=1"})
    expect_error(jw::parse_link_options({wrong}), jw::error_kind::bad_option, {wrong});
}

}  // namespace test::link_tiers_test
