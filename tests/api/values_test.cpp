// Versions, targets, bytes, results and the encodings that stored data depends on.
#include <memory>
#include <tuple>

#include "jitweld/api/kinds.hpp"
#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/store/wire.hpp"
#include "jitweld/or_throw.hpp"
#include "tests/support/expect.hpp"

namespace test::api_values_test {

using namespace jw::detail;

static_assert(jw::cuda(12, 9) < jw::cuda(13, 0) && jw::isa(8, 10) > jw::isa(8, 9));
static_assert(!std::is_convertible_v<int, jw::cuda_version> && !std::is_convertible_v<jw::ptx_isa, jw::cuda_version>);

TEST_CASE("targets parse with their suffix, and nothing else does") {
  for (const char* name : {"sm_75", "sm_90a", "sm_100f", "sm_121"})
    CHECK(to_string(jw::parse_arch(name).value()) == name);
  CHECK(jw::parse_arch("compute_90a") == jw::sm(90, jw::arch_suffix::a));
  CHECK(jw::parse_arch("80") == jw::sm(80));
  for (const char* name : {"", "sm_", "sm_9", "sm_90b", "sm_90aa", "sm_1000", "native", "sm_-90", "sm_090"})
    CHECK(!jw::parse_arch(name));
}

TEST_CASE("bytes copy unless borrowed, and slices keep the owner alive") {
  std::string text = "abcdef";
  const jw::bytes copied(text);
  const jw::bytes borrowed = jw::bytes::borrow(text);
  const jw::bytes kept = borrowed.owned();
  text[0] = 'X';
  CHECK(copied.view() == "abcdef");
  CHECK(borrowed.data() == text.data());
  CHECK(kept.view() == "abcdef");
  CHECK(copied.owned().data() == copied.data());
  CHECK(jw::bytes(std::string(100, 'z')).slice(98, 50).view() == "zz");
  CHECK(copied.slice(99, 1).empty());
  CHECK(jw::bytes(std::vector<unsigned char>{1, 0, 2}).size() == 3);
}

TEST_CASE("a result holds one side, also of a move-only type") {
  jw::result<std::unique_ptr<int>> held = std::make_unique<int>(4);
  CHECK(**held == 4);
  held = jw::error(jw::error_kind::bad_input, "why", 3, "log");
  REQUIRE(!held);
  CHECK(held.error().vendor_status() == 3);
  CHECK(held.error().log() == "log");
  CHECK_THROWS_WITH_AS(jw::or_throw(std::move(held)), "error[bad-input]: why", jw::exception);
  CHECK(jw::or_throw(jw::result<int>(5)) == 5);
  CHECK(to_string(jw::error_kind::cancelled) == "cancelled");
}

TEST_CASE("the hash is XXH64") {
  CHECK(hash("") == 0xEF46DB3751D8E999);
  CHECK(hash("abc") == 0x44BC2CF5AD770999);
  CHECK(hash("Nobody inspects the spammish repetition") == 0xFBCEA83C8A378BF1);
}

TEST_CASE("a decoder refuses every cut of its input") {
  const std::string whole = encoder().number(7).text("seven").texts({"a", "", "bc"}).take();
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    decoder in(whole.substr(0, size));
    const bool same = in.number() == 7 && in.text() == "seven" && in.texts() == std::vector<std::string>{"a", "", "bc"};
    CHECK((same && in.finished()) == (size == whole.size()));
  }
}

TEST_CASE("a value that was moved from stays whole") {
  jw::ptx code{"name", "text"};
  jw::bytes content = code.content();
  jw::result<int> failed = jw::error(jw::error_kind::bad_input, "message");
  const std::tuple moved(std::move(code), std::move(content), std::move(failed));  // NOLINT(performance-move-const-arg)
  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK(code.name() == "name");
  CHECK(content.view() == "text");
  CHECK(failed.error().message() == "message");
  // NOLINTEND(bugprone-use-after-move)
}

}  // namespace test::api_values_test
