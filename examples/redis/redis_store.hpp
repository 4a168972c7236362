// A cache store on Redis, for a fleet that compiles each piece once. It needs hiredis; jitweld itself does not.
//
// Whoever can write to the server chooses the code that runs on your GPUs. Cap its size there, with maxmemory and
// maxmemory-policy allkeys-lru. A program that uses it should ignore SIGPIPE, as with any use of hiredis.
#pragma once

#include <hiredis/hiredis.h>

#include <chrono>
#include <jitweld/jitweld.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace example {

class redis_store final : public jitweld::cache_store {
 public:
  // After a fault the server is left alone for `rest`, so that a link waits for one timeout and not one a piece.
  redis_store(std::string host, int port, std::chrono::milliseconds rest = std::chrono::seconds(10))
      : host_(std::move(host)), port_(port), rest_(rest) {}

  std::optional<jitweld::bytes> load(const std::string& name) override {
    const reply found = ask({"GET", "jitweld:" + name});
    if (!found || found->type != REDIS_REPLY_STRING) return std::nullopt;
    return jitweld::bytes(found->str, found->len);
  }

  bool save(const std::string& name, std::string_view entry) override {
    const reply done = ask({"SET", "jitweld:" + name, entry});
    return done && done->type == REDIS_REPLY_STATUS;
  }

 private:
  using reply = std::unique_ptr<redisReply, void (*)(void*)>;
  using connection = std::unique_ptr<redisContext, void (*)(redisContext*)>;

  // Each call has a connection to itself, and no lock is held while it waits.
  reply ask(std::initializer_list<std::string_view> words) {
    reply answer(nullptr, freeReplyObject);
    connection server(nullptr, redisFree);
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (std::chrono::steady_clock::now() < resting_until_) return answer;
      if (!idle_.empty()) {
        server = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    if (!server) {
      const timeval timeout{1, 0};
      server.reset(redisConnectWithTimeout(host_.c_str(), port_, timeout));
      if (server && server->err == 0) redisSetTimeout(server.get(), timeout);
    }
    if (server && server->err == 0) {
      std::vector<const char*> texts;
      std::vector<std::size_t> sizes;
      for (const std::string_view word : words) {
        texts.push_back(word.data());
        sizes.push_back(word.size());
      }
      answer.reset(static_cast<redisReply*>(
          redisCommandArgv(server.get(), static_cast<int>(texts.size()), texts.data(), sizes.data())));
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    if (answer) {
      idle_.push_back(std::move(server));
    } else {
      idle_.clear();
      resting_until_ = std::chrono::steady_clock::now() + rest_;
    }
    return answer;
  }

  std::string host_;
  int port_;
  std::chrono::milliseconds rest_;
  std::mutex mutex_;
  std::vector<connection> idle_;
  std::chrono::steady_clock::time_point resting_until_;
};

}  // namespace example
