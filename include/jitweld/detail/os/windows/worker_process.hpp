// Windows has no workers: every call is made in the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/detail/os/types.hpp"

JITWELD_BEGIN
namespace detail::os {

inline constexpr bool has_workers = false;
inline bool can_fix_addresses() { return false; }

inline std::string own_program() { return {}; }
inline std::string running_program() { return {}; }

struct host_channel {
  static transfer send(std::string_view /*data*/, const wait_limit& /*limit*/) { return transfer::closed; }
  static transfer receive(char* /*data*/, std::size_t /*size*/, const wait_limit& /*limit*/) {
    return transfer::closed;
  }
  static void wait_for_end(std::uint64_t /*host*/) {}
};

struct worker_process : host_channel {
  static int start(const process_request& /*request*/, const std::string& /*log*/) { return ENOSYS; }
  static bool has_ended() { return true; }
  static void kill() {}
  static int end() { return 0; }
};

}  // namespace detail::os

JITWELD_END
