// The URL of a Redis or Valkey server.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jitweld/api/core/result.hpp"

JITWELD_BEGIN
namespace detail {

struct redis_address {
  std::string host;
  std::uint16_t port = 6379;
  std::string user = {};
  std::optional<std::string> password = std::nullopt;
  std::uint32_t database = 0;
};

// Without the user and the password.
inline std::string shown_url(const redis_address& address) {
  const std::string host = contains(address.host, ":") ? cat({"[", address.host, "]"}) : address.host;
  return cat({"redis://", host, ":", address.port, "/", address.database});
}

template <class Number>
bool read_whole_number(std::string_view text, Number& into, int base = 10) {
  const std::from_chars_result read = std::from_chars(text.data(), text.data() + text.size(), into, base);
  return read.ec == std::errc() && read.ptr == text.data() + text.size();
}

// A % that no two hexadecimal digits follow stands for itself.
inline std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char code = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() && read_whole_number(text.substr(at + 1, 2), code, 16);
    plain += is_escape ? static_cast<char>(code) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

// An error quotes no part of the URL, since any part of a wrong one may be the password.
inline result<redis_address> parse_redis_url(std::string_view url) {
  const auto refused = [](std::string_view why) {
    return fail(error_kind::bad_option, {"the URL of the cache server ", why,
                                         ". Write it as redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]."});
  };
  const std::string_view scheme = before(url, "://");
  if (scheme == "rediss" || scheme == "valkeys") return refused("asks for TLS, which needs a tunnel such as stunnel");
  if ((scheme != "redis" && scheme != "valkey") || scheme == url) return refused("does not begin with redis://");

  redis_address address;
  std::string_view rest = after(url, "://");
  if (const std::size_t at = rest.rfind('@'); at != npos) {
    const std::string_view login = rest.substr(0, at);
    const bool has_user = contains(login, ":");
    if (has_user) address.user = percent_decoded(before(login, ":"));
    address.password = percent_decoded(has_user ? after(login, ":") : login);
    rest.remove_prefix(at + 1);
  }
  if (const std::string_view database = after(rest, "/");
      !database.empty() && !read_whole_number(database, address.database))
    return refused("has a database that is not a number");

  rest = before(rest, "/");
  const bool is_ipv6 = starts_with(rest, "[") && contains(rest, "]");
  address.host = is_ipv6 ? before(rest.substr(1), "]") : before(rest, ":");
  if (address.host.empty() || address.host.find_first_of("?#=[ ") != npos) return refused("has no valid host");
  const std::string_view port = rest.substr(address.host.size() + (is_ipv6 ? 2 : 0));
  if (!port.empty() && (port[0] != ':' || !read_whole_number(port.substr(1), address.port) || address.port == 0))
    return refused("has a port that is not a number from 1 to 65535");
  return address;
}

}  // namespace detail

JITWELD_END
