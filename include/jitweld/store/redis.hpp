// A cache store on Redis or Valkey, so that a fleet compiles each piece once. Link hiredis to use it.
//
// Whoever can write to the server chooses the code that runs on your GPUs.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/cache_store.hpp"
#include "jitweld/detail/os/per_process.hpp"
#include "jitweld/detail/redis/client.hpp"

JITWELD_BEGIN

struct redis_options {
  std::chrono::milliseconds timeout = std::chrono::seconds(1);
  // After a fault the server is left alone for this long, so that a link waits for one timeout and not one a piece.
  std::chrono::milliseconds rest = std::chrono::minutes(1);
};

// Thread-safe. It connects at its first use, and a fault of the server is a miss.
class redis_store : public cache_store {
 public:
  redis_store(detail::access /*key*/, detail::redis_settings settings) : settings_(std::move(settings)) {}

  // redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]
  static result<std::shared_ptr<redis_store>> open(std::string_view url, const redis_options& options = {}) {
    result<detail::redis_address> address = detail::parse_redis_url(url);
    if (!address) return address.error();
    return std::shared_ptr<redis_store>(new redis_store(std::move(*address), options));
  }

  // Without the user and the password.
  std::string url() const { return detail::shown_url(settings_.address); }

  // What last went wrong in this process, as in "it is full"; empty if nothing has.
  std::string last_fault() const { return client().last_fault(); }

  // Asks the server how many keys its database has.
  result<std::size_t> count_keys() const {
    const result<detail::redis_reply> count = client().ask({"DBSIZE"});
    if (!count) return count.error();
    return static_cast<std::size_t>((*count)->integer);
  }

  std::optional<bytes> load(const std::string& name) override {
    const result<detail::redis_reply> found = client().ask({"GET", entry_key(name)});
    return found ? entry_in(**found) : std::nullopt;
  }

  std::vector<std::optional<bytes>> load_many(const std::vector<std::string>& names) override {
    std::vector<std::string> words{"MGET"};
    for (const std::string& name : names) words.push_back(entry_key(name));
    const result<detail::redis_reply> found = client().ask({words.begin(), words.end()});
    if (!found || (*found)->type != REDIS_REPLY_ARRAY) return std::vector<std::optional<bytes>>(names.size());
    std::vector<std::optional<bytes>> entries;
    for (std::size_t i = 0; i < (*found)->elements; ++i) entries.push_back(entry_in(*(*found)->element[i]));
    return entries;
  }

  bool save(const std::string& name, std::string_view entry) override {
    return client().ask({"SET", entry_key(name), entry}).has_value();
  }

  claim_answer try_claim(const std::string& name, std::chrono::milliseconds lease) override {
    const result<detail::redis_reply> set =
        client().ask({"SET", claim_key(name), "", "NX", "PX", detail::cat({lease.count()})});
    if (!set) return claim_answer::unavailable;
    return (*set)->type == REDIS_REPLY_NIL ? claim_answer::taken : claim_answer::granted;
  }

  // A holder whose lease has run out may renew or release the next holder's. That costs time at the worst.
  void renew_claim(const std::string& name, std::chrono::milliseconds lease) noexcept override {
    (void)client().ask({"PEXPIRE", claim_key(name), detail::cat({lease.count()})});
  }
  void release_claim(const std::string& name) noexcept override { (void)client().ask({"DEL", claim_key(name)}); }

 protected:
  redis_store(std::string host, int port, const redis_options& options)
      : redis_store({std::move(host), static_cast<std::uint16_t>(port)}, options) {}

 private:
  redis_store(detail::redis_address address, const redis_options& options)
      : settings_{{redisConnectWithTimeout, redisFree, redisSetTimeout, redisAppendCommandArgv, redisBufferWrite,
                   redisBufferRead, redisGetReplyFromReader, freeReplyObject},
                  std::move(address),
                  detail::os::within_clock(options.timeout),
                  detail::os::within_clock(options.rest)} {}

  static std::string entry_key(const std::string& name) { return "jitweld:" + name; }
  static std::string claim_key(const std::string& name) { return "jitweld:claim:" + name; }

  static std::optional<bytes> entry_in(const redisReply& reply) {
    return reply.type == REDIS_REPLY_STRING ? std::optional(bytes(detail::text_of(reply))) : std::nullopt;
  }

  detail::redis_client& client() const { return clients_.get(settings_); }

  const detail::redis_settings settings_;
  detail::per_process<detail::redis_client> clients_;
};

JITWELD_END
