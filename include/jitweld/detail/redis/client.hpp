// The connections of one process to a Redis server, and the rest that it gives a server after a fault.
#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/redis/connection.hpp"

JITWELD_BEGIN
namespace detail {

struct redis_settings {
  hiredis_api api;
  redis_address address;
  std::chrono::milliseconds timeout;
  std::chrono::milliseconds rest;
};

// Thread-safe. Each call has a connection to itself, and no lock is held while it waits.
class redis_client {
 public:
  // The child of a fork must not speak on its parent's connections.
  redis_client(const redis_settings& settings, redis_client* /*before_fork*/) : settings_(settings) {}

  // An error says what is wrong with the server. One that the server returns for this command alone is an error too.
  result<redis_reply> ask(const redis_command& command) {
    connection_ptr connection;
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (clock::now() < resting_until_) return error(error_kind::tool_missing, last_fault_);
      if (!idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    const clock::time_point start = clock::now();
    clock::time_point deadline = start + settings_.timeout;
    const bool was_idle = connection != nullptr;
    result<redis_reply> reply = ask_on(connection, command, deadline);
    // The server may have closed it long ago, or have started anew.
    if (!reply && was_idle && clock::now() < start + settings_.timeout / 2) {
      connection = nullptr;
      reply = ask_on(connection, command, deadline);
    }

    const std::lock_guard<std::mutex> lock(mutex_);
    if (!reply) return rest(reply.error().message());
    idle_.push_back(std::move(connection));
    note_delay(deadline - settings_.timeout);
    if ((*reply)->type != REDIS_REPLY_ERROR) return reply;
    // Only its code, since a server may quote what it was sent.
    const std::string_view code = before(text_of(**reply), " ");
    if (code == "NOAUTH") return rest("it needs a password");
    last_fault_ =
        code == "OOM" ? "it is full" : cat({"it refuses ", command[0], " with the error ", code.substr(0, 20)});
    return error(error_kind::tool_missing, last_fault_);
  }

  std::string last_fault() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return last_fault_;
  }

 private:
  using clock = redis_connection::clock;
  using connection_ptr = std::unique_ptr<redis_connection>;

  // Connects first if `connection` is null.
  result<redis_reply> ask_on(connection_ptr& connection, const redis_command& command,
                             clock::time_point& deadline) const {
    if (!connection) {
      connection = std::make_unique<redis_connection>(settings_.api, settings_.address, settings_.timeout);
      if (auto in = log_in(*connection, deadline); !in) return in.error();
    }
    result<std::vector<redis_reply>> replies = connection->ask({command}, deadline);
    if (!replies) return replies.error();
    return std::move(replies->front());
  }

  result<void> log_in(redis_connection& connection, clock::time_point& deadline) const {
    const redis_address& address = settings_.address;
    const std::string database = cat({address.database});
    std::vector<redis_command> commands;
    if (address.password && address.user.empty()) commands.push_back({"AUTH", *address.password});
    if (address.password && !address.user.empty()) commands.push_back({"AUTH", address.user, *address.password});
    if (address.database != 0) commands.push_back({"SELECT", database});
    if (commands.empty()) return {};
    const result<std::vector<redis_reply>> replies = connection.ask(commands, deadline);
    if (!replies) return replies.error();
    for (std::size_t i = 0; i < commands.size(); ++i) {
      const redisReply& reply = *(*replies)[i];
      if (reply.type != REDIS_REPLY_ERROR) continue;
      return error(error_kind::tool_missing, commands[i][0] == "AUTH"                ? "it refuses the password"
                                             : starts_with(text_of(reply), "NOAUTH") ? "it needs a password"
                                                                                     : "it has no such database");
    }
    return {};
  }

  // A server that answers just in time, again and again, must not cost more than one that never does. `due` is when
  // the call would have ended with no delay.
  void note_delay(clock::time_point due) {
    const clock::time_point now = clock::now();
    if (now - due < settings_.timeout / 10) {
      delay_ = {};
      return;
    }
    delay_ += now - std::max(due, last_delayed_);
    last_delayed_ = now;
    if (delay_ >= settings_.timeout) rest("it is too slow");
  }

  error rest(std::string why) {
    idle_.clear();
    delay_ = {};
    resting_until_ = clock::now() + settings_.rest;
    last_fault_ = std::move(why);
    return {error_kind::tool_missing, last_fault_};
  }

  const redis_settings& settings_;
  std::mutex mutex_;
  std::vector<connection_ptr> idle_;
  clock::time_point resting_until_;
  clock::time_point last_delayed_;
  clock::duration delay_{};  // of the slow calls since the last fast one
  std::string last_fault_;
};

}  // namespace detail

JITWELD_END
