// One row for each CUDA release. A newer release needs no row: its tools are asked what they take.
#pragma once

#include "jitweld/api/core/version.hpp"

JITWELD_BEGIN
namespace detail {

struct release_row {
  cuda_version release;
  ptx_isa newest_isa;
  // The minor versions in the header of its LTO-IR; 0 where they were not measured.
  unsigned ltoir_container = 0;
  unsigned ltoir_ir = 0;
};

// clang-format off
inline constexpr release_row releases[] = {
    {cuda(11, 0), isa(7, 0)},
    {cuda(11, 1), isa(7, 1)},
    {cuda(11, 2), isa(7, 2)},
    {cuda(11, 3), isa(7, 3)},
    {cuda(11, 4), isa(7, 4)},
    {cuda(11, 5), isa(7, 5)},
    {cuda(11, 6), isa(7, 6)},
    {cuda(11, 7), isa(7, 7)},
    {cuda(11, 8), isa(7, 8), 54, 48},
    {cuda(12, 0), isa(8, 0), 57, 51},
    {cuda(12, 1), isa(8, 1)},
    {cuda(12, 2), isa(8, 2), 59, 58},
    {cuda(12, 3), isa(8, 3)},
    {cuda(12, 4), isa(8, 4), 61, 71},
    {cuda(12, 5), isa(8, 5)},
    {cuda(12, 6), isa(8, 5), 62, 84},
    {cuda(12, 7), isa(8, 6)},
    {cuda(12, 8), isa(8, 7), 64, 89},
    {cuda(12, 9), isa(8, 8), 64, 93},
    {cuda(13, 0), isa(9, 0), 65, 98},
    {cuda(13, 1), isa(9, 1), 66, 107},
    {cuda(13, 2), isa(9, 2), 66, 114},
    {cuda(13, 3), isa(9, 3), 67, 115},
    {cuda(13, 4), isa(9, 4), 67, 120},
    {cuda(13, 5), isa(9, 5), 67, 131},
};
// clang-format on

inline constexpr cuda_version newest_known_release = releases[sizeof releases / sizeof releases[0] - 1].release;

}  // namespace detail

JITWELD_END
