// CUDA releases and PTX ISA versions. They are enums so that they can be template arguments.
#pragma once

#include <string>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

enum class cuda_version : int {};
enum class ptx_isa : int {};

constexpr cuda_version cuda(int major, int minor) { return static_cast<cuda_version>(major * 1000 + minor * 10); }
constexpr int major_of(cuda_version version) { return static_cast<int>(version) / 1000; }
constexpr int minor_of(cuda_version version) { return static_cast<int>(version) % 1000 / 10; }

constexpr ptx_isa isa(int major, int minor) { return static_cast<ptx_isa>(major * 100 + minor); }
constexpr int major_of(ptx_isa version) { return static_cast<int>(version) / 100; }
constexpr int minor_of(ptx_isa version) { return static_cast<int>(version) % 100; }

inline std::string to_string(cuda_version version) {
  return std::to_string(major_of(version)) + '.' + std::to_string(minor_of(version));
}
inline std::string to_string(ptx_isa version) {
  return std::to_string(major_of(version)) + '.' + std::to_string(minor_of(version));
}

JITWELD_END
