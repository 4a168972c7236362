// The library's own containers, against the standard ones.
#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "jitweld/core/bytes.hpp"
#include "jitweld/core/hash_table.hpp"
#include "jitweld/core/result.hpp"
#include "jitweld/core/sort.hpp"
#include "tests/support/expect.hpp"

namespace test::core_containers_test {

using namespace jw::detail;

TEST_CASE("vector does as std::vector does, and destroys all that it made") {
  const auto token = std::make_shared<int>();
  struct item {
    std::string text;
    std::shared_ptr<int> counted;
  };
  std::mt19937 random(1);
  {
    vector<item> ours;
    std::vector<std::string> theirs;
    for (int step = 0; step < 3000; ++step) {
      const auto action = random() % 10;
      if (action < 5 || theirs.empty()) {
        theirs.push_back(ours.push_back({cat({"longer than a short string ", step}), token}).text);
      } else if (action == 5) {
        theirs.push_back(theirs[0]);
        ours.push_back(ours[0]);
      } else if (action == 6) {
        REQUIRE(ours.pop_back().text == theirs.back());
        theirs.pop_back();
      } else if (action == 7) {
        theirs.resize(random() % 40);
        ours.resize(theirs.size());
      } else {
        vector<item> copy = ours;
        ours = action == 8 ? copy : std::move(copy);
      }
      const auto same = [](const item& x, const std::string& y) { return x.text == y; };
      REQUIRE(std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), same));
    }
  }
  CHECK(token.use_count() == 1);
  CHECK(!vector<bool>(3)[2]);
}

TEST_CASE("hash_map does as std::map does, with empty keys and keys that hold NULs") {
  std::mt19937 random(2);
  hash_map<int> ours;
  std::map<std::string, int> theirs;
  for (int step = 0; step < 20000; ++step) {
    const std::string key = key_for(random() % 3000).substr(0, random() % 4);
    const int* found = ours.find(key);
    REQUIRE((found != nullptr) == (theirs.count(key) != 0));
    if (found != nullptr) REQUIRE(*found == theirs[key]);
    if (step % 2 == 0) {
      REQUIRE(ours.add(key, step) == theirs.emplace(key, step).second);
    } else {
      REQUIRE(++ours[key] == ++theirs[key]);
    }
  }
  CHECK(ours.size() == theirs.size());
}

TEST_CASE("hash_set numbers its keys as they come") {
  hash_set names;
  CHECK(names.number_of("0") == npos);
  for (std::size_t i = 0; i < 100; ++i) CHECK(names.add(cat({i})));
  CHECK(!names.add("7"));
  for (std::size_t i = 0; i < 100; ++i) CHECK(names.number_of(cat({i})) == i);
}

TEST_CASE("sorted_positions keeps ties in order") {
  const auto by_remainder = [](std::size_t x, std::size_t y) { return x % 3 < y % 3; };
  const vector<std::size_t> order = sorted_positions(300, by_remainder);
  REQUIRE(order.size() == 300);
  for (std::size_t i = 0; i < 300; ++i) CHECK(order[i] == i % 100 * 3 + i / 100);
}

TEST_CASE("shared frees its value with the last copy, and a value that was moved from stays whole") {
  const auto token = std::make_shared<int>();
  shared<const std::shared_ptr<int>> first = share(token);
  shared<const std::shared_ptr<int>> second = first;
  first = nullptr;
  CHECK(token.use_count() == 2);
  second = nullptr;
  CHECK(token.use_count() == 1);

  jw::bytes content = std::string(100, 'x');
  static_cast<void>(jw::bytes(std::move(content)));  // NOLINT(performance-move-const-arg)
  CHECK(content.view() == std::string(100, 'x'));    // NOLINT(bugprone-use-after-move)
}

}  // namespace test::core_containers_test
