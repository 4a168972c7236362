// How far a backend with a compiler may go in rewriting PTX to compile it faster.
#pragma once

#include "jitweld/api/core/error.hpp"

#include <optional>
#include <string>

JITWELD_BEGIN
namespace detail {

// From the fastest to the vendor's plain way.
enum class ptx_cutting : unsigned char {
  pieces,                // large modules are cut, and tiny ones are batched
  pieces_without_stubs,  // the same, but a piece gets no added kernel that the linker would have to remove
  threads_only,          // each module is compiled as it is, on the threads of ptxas
  none,
};

constexpr bool makes_pieces(ptx_cutting cutting) { return cutting <= ptx_cutting::pieces_without_stubs; }

// What to try after `cutting` has failed with this cause. Unset if the cause is another, or nothing is plainer.
constexpr std::optional<ptx_cutting> plainer_cutting(ptx_cutting cutting, std::optional<retry_cause> cause) {
  if (cause == retry_cause::stubs_kept && cutting == ptx_cutting::pieces) return ptx_cutting::pieces_without_stubs;
  if (cause != retry_cause::cutting_failed || cutting == ptx_cutting::none) return std::nullopt;
  return makes_pieces(cutting) ? ptx_cutting::threads_only : ptx_cutting::none;
}

// For the plan.
inline std::string plain_way_note(const error& failure) {
  return "it was compiled whole after all, as " + failure.message();
}

}  // namespace detail
JITWELD_END
