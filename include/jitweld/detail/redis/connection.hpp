// One connection to a Redis server, through hiredis.
#pragma once

#include <hiredis/hiredis.h>

#ifndef _WIN32
#include <fcntl.h>
#include <signal.h>
#endif

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/redis/address.hpp"

JITWELD_BEGIN
namespace detail {

// A table, so that a program can open hiredis when it is needed, and not link it.
struct hiredis_api {
  decltype(&redisConnectWithTimeout) connect;
  decltype(&redisFree) disconnect;
  decltype(&redisSetTimeout) set_timeout;
  decltype(&redisAppendCommandArgv) append;
  decltype(&redisBufferWrite) write;
  decltype(&redisBufferRead) read;
  decltype(&redisGetReplyFromReader) take_reply;
  decltype(&freeReplyObject) free_reply;
};

using redis_command = std::vector<std::string_view>;
using redis_reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

inline std::string_view text_of(const redisReply& reply) { return {reply.str, reply.len}; }

#ifdef _WIN32
struct sigpipe_guard {};
#else
// A write to a server that has gone raises SIGPIPE, which would end the host.
class sigpipe_guard {
 public:
  sigpipe_guard() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  sigpipe_guard(const sigpipe_guard&) = delete;
  sigpipe_guard& operator=(const sigpipe_guard&) = delete;
  ~sigpipe_guard() {
    if (sigismember(&before_, SIGPIPE) == 1) return;
    const timespec no_wait{};
    ::sigtimedwait(&pipe_, nullptr, &no_wait);
    ::pthread_sigmask(SIG_UNBLOCK, &pipe_, nullptr);
  }

 private:
  sigset_t pipe_;
  sigset_t before_;
};
#endif

// After an error it is of no more use.
class redis_connection {
 public:
  using clock = std::chrono::steady_clock;

  // A call may take this much longer for each byte that it moves: 10 MB in a second.
  static constexpr std::chrono::nanoseconds time_per_byte{100};

  redis_connection(const hiredis_api& api, const redis_address& address, std::chrono::milliseconds timeout)
      : api_(api), context_(api.connect(address.host.c_str(), address.port, as_timeval(timeout)), api.disconnect) {
#ifndef _WIN32
    if (context_ && context_->err == 0) ::fcntl(context_->fd, F_SETFD, FD_CLOEXEC);
#endif
  }

  // One round trip for all of them. `deadline` moves on with the bytes that are sent and received.
  result<std::vector<redis_reply>> ask(const std::vector<redis_command>& commands, clock::time_point& deadline) {
    if (!context_ || context_->err != 0) return fault();
    for (const redis_command& words : commands) {
      std::vector<const char*> texts;
      std::vector<std::size_t> sizes;
      for (const std::string_view word : words) {
        texts.push_back(word.empty() ? "" : word.data());
        sizes.push_back(word.size());
        deadline += time_per_byte * static_cast<long long>(word.size());
      }
      if (api_.append(context_.get(), static_cast<int>(texts.size()), texts.data(), sizes.data()) != REDIS_OK)
        return fault();
    }
    [[maybe_unused]] const sigpipe_guard guard;
    for (int is_sent = 0; is_sent == 0;) {
      if (!waits_until(deadline) || api_.write(context_.get(), &is_sent) != REDIS_OK) return fault(deadline);
    }
    std::vector<redis_reply> replies;
    while (replies.size() < commands.size()) {
      void* reply = nullptr;
      if (api_.take_reply(context_.get(), &reply) != REDIS_OK) return fault();
      if (reply != nullptr) {
        replies.emplace_back(static_cast<redisReply*>(reply), api_.free_reply);
        continue;
      }
      const std::size_t buffered = context_->reader->len;
      if (!waits_until(deadline) || api_.read(context_.get()) != REDIS_OK) return fault(deadline);
      deadline += time_per_byte * static_cast<long long>(std::max(context_->reader->len, buffered) - buffered);
    }
    return replies;
  }

 private:
  static timeval as_timeval(clock::duration time) {
    const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(time).count();
    return {static_cast<decltype(timeval::tv_sec)>(microseconds / 1'000'000),
            static_cast<decltype(timeval::tv_usec)>(microseconds % 1'000'000)};
  }

  bool waits_until(clock::time_point deadline) {
    const clock::duration left = deadline - clock::now();
    return left.count() > 0 && api_.set_timeout(context_.get(), as_timeval(left)) == REDIS_OK;
  }

  error fault(clock::time_point deadline = clock::time_point::max()) const {
    const bool is_late = clock::now() + std::chrono::milliseconds(10) >= deadline;
    return {error_kind::tool_missing, is_late    ? "it does not answer in time"
                                      : context_ ? cat({"it cannot be reached: ", context_->errstr})
                                                 : "there is no memory for a connection"};
  }

  const hiredis_api& api_;
  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
};

}  // namespace detail

JITWELD_END
