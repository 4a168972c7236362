// The Redis store by host and port. New code should include jitweld/store/redis.hpp, which takes a URL.
#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "jitweld/jitweld.hpp"
#include "jitweld/store/redis.hpp"

namespace example {

class redis_store final : public jitweld::redis_store {
 public:
  redis_store(std::string host, int port, std::chrono::milliseconds rest = std::chrono::seconds(10))
      : jitweld::redis_store(std::move(host), port, {std::chrono::seconds(1), rest}) {}
};

}  // namespace example
