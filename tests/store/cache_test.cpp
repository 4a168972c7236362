// The cache by itself, with made-up keys and values.
#include <atomic>
#include <map>

#include "jitweld/detail/os/temp_directory.hpp"
#include "jitweld/detail/store/cache_state.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/threads.hpp"

namespace test::store_cache_test {

using namespace jw::detail;

cache_key key(int number) { return {"field", {jw::bytes(cat({"content ", number}))}}; }

// With a digest mask of 0, every key collides.
struct cache_under_test : jw::cache {
  explicit cache_under_test(const jw::cache_options& options, std::uint64_t mask = UINT64_MAX)
      : cache(options), digest_mask(mask) {}

  jw::result<jw::bytes> fetch(const cache_key& wanted, value_maker make, const lookup_options& how) const {
    return state_of(*this).fetch(wanted, wanted.digest() & digest_mask, make, how);
  }

  std::uint64_t digest_mask;
};

struct fixture {
  os::temp_directory folder;
  jw::cache_options options{1 << 20, 1 << 20, folder.path() + "/cache", nullptr};
  std::atomic<int> made{0};

  std::string get(cache_under_test& cache, int number, std::size_t size = 10) {
    const std::string right = cat({number, std::string(size, '.')});
    const auto make = [&]() -> jw::result<made_value> { return ++made, made_value{right}; };
    std::string value(must(cache.fetch(key(number), make, {})).view());
    CHECK(value == right);
    return value;
  }
  std::string file_of(int number) const {
    return os::glob(options.directory, cat({"*/", hex(key(number).digest()), ".jw"})).at(0);
  }
};

TEST_CASE_FIXTURE(fixture, "a value is made once, then comes from memory or from disk") {
  cache_under_test first(options);
  CHECK(!os::status_of(options.directory).exists);
  get(first, 1);
  get(first, 1);
  cache_under_test second(options);
  get(second, 1);
  CHECK(made == 1);
  CHECK(first.counters().misses == 1);
  CHECK(first.counters().memory_hits == 1);
  CHECK(second.counters().store_hits == 1);
}

TEST_CASE_FIXTURE(fixture, "with a constant hash every key still gets its own value") {
  for (int process = 0; process < 2; ++process) {
    cache_under_test cache(options, 0);
    for (int number = 0; number < 40; ++number) get(cache, number % 20);
  }
  CHECK(made == 40);
  CHECK(!decode_entry(encode_entry({"f", {jw::bytes("ab"), jw::bytes("c")}}, "value"),
                      {"f", {jw::bytes("a"), jw::bytes("bc")}}));
}

TEST_CASE_FIXTURE(fixture, "a borrowed key is copied") {
  cache_under_test cache(options, 0);
  std::string text = "first";
  const auto echo = [&text]() -> jw::result<made_value> { return made_value{text}; };
  must(cache.fetch({"", {jw::bytes::borrow(text)}}, echo, {}));
  text[0] = 'F';
  CHECK(must(cache.fetch({"", {jw::bytes::borrow(text)}}, echo, {})).view() == "First");
}

TEST_CASE_FIXTURE(fixture, "memory evicts the least recently used") {
  options = {35000, 0, {}, nullptr};
  cache_under_test cache(options);
  for (const int number : {1, 2, 3, 1, 4, 1, 3}) get(cache, number, 10000);
  CHECK(made == 4);
  get(cache, 2, 10000);
  CHECK(made == 5);
  CHECK(cache.counters().memory_evictions == 2);
  CHECK(cache.counters().memory_bytes <= 35000);
}

TEST_CASE_FIXTURE(fixture, "the disk evicts the least recently used, and only its own files") {
  options.memory_bytes = 0;
  options.disk_bytes = std::uint64_t{10} * 4096;
  cache_under_test cache(options);
  get(cache, 0);
  const std::string foreign = os::directory_of(file_of(0)) + "/notes.txt";
  const std::string abandoned = os::directory_of(file_of(0)) + "/0123456789abcdef.part";
  for (const std::string& path : {foreign, abandoned})
    REQUIRE(os::write_file(path, "x", os::write_mode::create_private) == 0);
  for (int number = 1; number < 30; ++number) {
    get(cache, number);
    get(cache, 0);
    CHECK(cache.counters().disk_bytes <= options.disk_bytes);
  }
  CHECK(made == 30);
  CHECK(os::glob(options.directory, "*/*.jw").size() <= 10);
  CHECK(cache.counters().disk_evictions >= 20);
  CHECK(os::status_of(foreign).exists);
  CHECK(!os::status_of(abandoned).exists);
}

TEST_CASE_FIXTURE(fixture, "an entry that is cut or changed anywhere is a miss, and is replaced") {
  options.memory_bytes = 0;
  cache_under_test cache(options);
  get(cache, 1);
  const std::string whole(must(os::read_file(file_of(1))).view());
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 4;
    for (const std::string& damaged : {whole.substr(0, at), changed}) {
      REQUIRE(os::replace_file(file_of(1), damaged, os::write_mode::create_private) == 0);
      get(cache, 1);
    }
  }
  CHECK(cache.counters().store_faults == 2 * whole.size());
  get(cache, 1);
  CHECK(cache.counters().store_hits == 1);
}

TEST_CASE_FIXTURE(fixture, "a folder that cannot be made costs only a count") {
  REQUIRE(os::write_file(options.directory, "a file is in the way", os::write_mode::create_private) == 0);
  cache_under_test cache(options);
  get(cache, 1);
  CHECK(cache.counters().store_faults == 1);
}

TEST_CASE_FIXTURE(fixture, "a failure is not kept") {
  cache_under_test cache(options);
  expect_error(
      cache.fetch(key(1), []() -> jw::result<made_value> { return jw::error(jw::error_kind::link_failed, "once"); },
                  {}),
      jw::error_kind::link_failed);
  get(cache, 1);
  CHECK(made == 1);
}

TEST_CASE_FIXTURE(fixture, "concurrent requests for one key make it once, while other keys go on") {
  options = {0, 0, {}, nullptr};
  options.memory_bytes = 1 << 20;
  cache_under_test cache(options);
  std::atomic<int> arrived{0};
  const auto slow = [&]() -> jw::result<made_value> {
    get(cache, 2);  // would deadlock if a lock were held
    while (arrived < 4) {
    }
    return ++made, made_value{"value"};
  };
  must(test::run_in_parallel({4}, 4, [&](std::size_t) -> jw::result<void> {
    ++arrived;
    CHECK(must(cache.fetch(key(1), slow, {})).view() == "value");
    return {};
  }));
  CHECK(made == 2);
  CHECK(cache.counters().memory_hits == 3);
}

TEST_CASE_FIXTURE(fixture, "a store that mixes up its entries gives no wrong value") {
  struct forgetful final : jw::cache_store {
    std::optional<jw::bytes> last;
    std::optional<jw::bytes> load(const std::string& /*name*/) override { return last; }
    bool save(const std::string& /*name*/, std::string_view entry) override {
      return (last = jw::bytes(entry)).has_value();
    }
  };
  options = {0, 0, {}, std::make_shared<forgetful>()};
  cache_under_test cache(options);
  for (const int number : {1, 1, 2, 1}) get(cache, number);
  CHECK(made == 3);
}

TEST_CASE_FIXTURE(fixture, "a value that depends on more than its key is not kept") {
  cache_under_test cache(options);
  must(cache.fetch(key(1), []() -> jw::result<made_value> { return made_value{"passing", false}; }, {}));
  get(cache, 1);
  CHECK(made == 1);
}

TEST_CASE_FIXTURE(fixture, "an entry keeps no more alive than is counted") {
  options.disk_bytes = 0;
  cache_under_test cache(options);
  const jw::bytes large(std::string(std::size_t{8} << 20, 'x'));
  const auto make = [&]() -> jw::result<made_value> { return made_value{large.slice(0, 100)}; };
  must(cache.fetch({"", {large.slice(0, 10)}}, make, {}));
  CHECK(cache.counters().memory_bytes > 0);
  CHECK(cache.counters().memory_bytes < 1000);
  CHECK(access::state(large).use_count() == 1);
}

}  // namespace test::store_cache_test
