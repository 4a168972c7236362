// Faults that the vendor's releases are known to have.
#pragma once

#include <optional>
#include <string_view>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/detail/releases/tables.hpp"

JITWELD_BEGIN
namespace detail {

// A fault that other projects work around; empty if none is known. The patch levels of these cannot be told apart.
constexpr std::string_view known_fault(tool who, cuda_version compiler, arch target) {
  if (compiler >= cuda(12, 0) && compiler <= cuda(12, 6) && target.number >= 90) {
    return "releases from 12.0 up to 12.6 Update 2 miscompile some clamping for sm_90 and later";
  }
  if (compiler >= cuda(12, 8) && compiler <= cuda(12, 9) && (target.number == 101 || family_of(target) == 12)) {
    return "12.9, and perhaps 12.8, miscompiles texture sampling for sm_101, sm_120 and sm_121";
  }
  if (who == tool::nvjitlink && compiler <= cuda(12, 4)) return "releases before 12.4 Update 1 leak memory";
  if (compiler < cuda(11, 8)) return "releases before 11.8 have known miscompilations";
  return {};
}

// The last number of a tool's version: 51 in V13.2.51.
enum class patch_level : unsigned {};

inline constexpr std::string_view reconvergence_fault =
    "releases from 12.8 up to 13.2 Update 1 can lose reconvergence under nested divergent branches. CUDA 13.2 Update 2 "
    "(13.2.86) and later do not";

constexpr bool loses_reconvergence(cuda_version compiler, std::optional<patch_level> patch) {
  if (compiler == cuda(13, 2)) return patch && *patch < patch_level{86};
  return compiler >= cuda(12, 8) && compiler < cuda(13, 2);
}

}  // namespace detail

JITWELD_END
