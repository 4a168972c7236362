// The server that JITWELD_CACHE_URL names, behind the cache of a program.
//
// JITWELD_HIREDIS is the library's path, or its name in lib/jitweld. It is opened only when there is a URL, and its
// symbols stay private: the stand-in libraries live in other people's programs, which may have a hiredis of their own.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "jitweld/api/cache.hpp"
#include "src/common/installation.hpp"

#ifdef JITWELD_HIREDIS
#include "jitweld/store/redis.hpp"
#endif

namespace programs {

// For `doctor` and `cache stats`. It holds no password.
struct server_report {
  std::string url;  // empty if it is not valid
  std::optional<std::size_t> keys;
  std::string fault;
};

#ifdef JITWELD_HIREDIS

inline jw::result<jw::detail::hiredis_api> open_hiredis() {
  namespace os = jw::detail::os;
  const std::string path =
      os::is_absolute(JITWELD_HIREDIS) ? JITWELD_HIREDIS : own_prefix() + "/lib/jitweld/" JITWELD_HIREDIS;
  std::string why;
  void* const library = os::open_library(path, why);
  if (library == nullptr)
    return jw::detail::fail(jw::error_kind::tool_missing, {"hiredis cannot be loaded: ", why, ". Install it again."});
  jw::detail::hiredis_api api{};
  bool has_all = true;
  const auto bind = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(os::find_symbol(library, name));
    has_all = has_all && function != nullptr;
  };
  bind(api.connect, "redisConnectWithTimeout");
  bind(api.disconnect, "redisFree");
  bind(api.set_timeout, "redisSetTimeout");
  bind(api.append, "redisAppendCommandArgv");
  bind(api.write, "redisBufferWrite");
  bind(api.read, "redisBufferRead");
  bind(api.take_reply, "redisGetReplyFromReader");
  bind(api.free_reply, "freeReplyObject");
  if (!has_all) return jw::detail::fail(jw::error_kind::tool_missing, {path, " is not hiredis. Install it again."});
  return api;
}

inline jw::result<std::shared_ptr<jw::redis_store>> open_server(const std::string& url) {
  const jw::result<jw::detail::redis_address> address = jw::detail::parse_redis_url(url);
  if (!address) return address.error();
  const jw::result<jw::detail::hiredis_api> api = open_hiredis();
  if (!api) return api.error();
  const jw::redis_options usual;
  return std::shared_ptr<jw::redis_store>(new auto(jw::detail::access::make<jw::redis_store>(
      jw::detail::redis_settings{*api, *address, usual.timeout, usual.rest})));
}

#endif

// Thread-safe.
class cache_server {
 public:
  // It does not connect.
  cache_server() {
    const std::string url = jw::detail::os::environment_variable(jw::detail::os::cache_url_variable);
    if (url.empty()) return;
#ifdef JITWELD_HIREDIS
    const jw::result<std::shared_ptr<jw::redis_store>> opened = open_server(url);
    if (opened) store_ = *opened;
    if (!opened) refusal_ = opened.error().message();
#else
    refusal_ = "this jitweld was built without hiredis. Install that, and build jitweld again.";
#endif
  }

  // A cache that the environment turns off stays off.
  jw::cache behind(jw::cache_options options) const {
    if (!store_ || !jw::cache(options).enabled()) return jw::cache(options);
    options.store = store_;
    options.store_follows_directory = true;
    return jw::cache(options);
  }

  // Empty if there is nothing to warn of.
  std::string warning() const {
    if (!refusal_.empty()) return "JITWELD_CACHE_URL is not used, as " + refusal_;
#ifdef JITWELD_HIREDIS
    if (const std::string fault = store_ ? store_->last_fault() : ""; !fault.empty())
      return "the cache server " + store_->url() + " has a fault: " + fault + ". Check it, and JITWELD_CACHE_URL.";
#endif
    return {};
  }

  // On standard error, once.
  void print_warning() const {
    const std::string text = warning();
    if (!text.empty() && !has_warned_.exchange(true)) std::fprintf(stderr, "jitweld: warning: %s\n", text.c_str());
  }

  // It asks the server. Unset if none is named.
  std::optional<server_report> report() const {
    if (!refusal_.empty()) return server_report{{}, std::nullopt, warning()};
#ifdef JITWELD_HIREDIS
    if (store_) {
      const jw::result<std::size_t> keys = store_->count_keys();
      return server_report{store_->url(), keys ? std::optional(*keys) : std::nullopt, warning()};
    }
#endif
    return std::nullopt;
  }

 private:
#ifdef JITWELD_HIREDIS
  std::shared_ptr<jw::redis_store> store_;
#else
  std::shared_ptr<jw::cache_store> store_;
#endif
  std::string refusal_;
  mutable std::atomic<bool> has_warned_{false};
};

// It is never destroyed: a program's threads and exit handlers may load code to the very end.
inline const cache_server& server_of_process() {
  static const cache_server& server = *new cache_server;
  return server;
}

}  // namespace programs
