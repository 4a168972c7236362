// Telling why a link missed the cache, from the last link of inputs with the same names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/base/lru_map.hpp"
#include "jitweld/detail/store/key.hpp"

JITWELD_BEGIN
namespace detail {

// The parts of a key by name: "the options", "the tools", and each input.
using key_summary = std::vector<std::pair<std::string, std::uint64_t>>;

// Thread-safe.
class key_history {
 public:
  // The names of the parts that differ from last time. Unset if these names were not seen together before.
  std::optional<std::vector<std::string>> note(const key_summary& now) {
    constexpr std::size_t most_remembered = 1024;
    std::uint64_t names = 0;
    for (const auto& [name, digest] : now) names = hash(name, names);
    const std::lock_guard<std::mutex> lock(mutex_);
    const key_summary before = std::exchange(last_.find_or_add(names, most_remembered), now);
    if (before.size() != now.size()) return std::nullopt;
    std::vector<std::string> changed;
    for (std::size_t i = 0; i < now.size(); ++i) add_if(changed, before[i] != now[i], now[i].first);
    return changed;
  }

 private:
  std::mutex mutex_;
  lru_map<std::uint64_t, key_summary> last_;
};

}  // namespace detail

JITWELD_END
