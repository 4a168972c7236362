// What each CUDA release knows. A release newer than these tables is asked, never refused.
#pragma once

#include <optional>

#include "jitweld/api/core/environment.hpp"
#include "jitweld/detail/releases/releases.hpp"

JITWELD_BEGIN
namespace detail {

// For a release newer than the table, the newest that the table has.
constexpr ptx_isa newest_isa_of(cuda_version release) {
  ptx_isa newest = isa(6, 5);
  for (const release_row& row : releases) {
    if (row.release <= release) newest = row.newest_isa;
  }
  return newest;
}

constexpr std::optional<cuda_version> first_release_with(ptx_isa version) {
  for (const release_row& row : releases) {
    if (row.newest_isa >= version) return row.release;
  }
  return std::nullopt;
}

// The oldest release that can have written LTO-IR with these minor versions. A fatbin does not record `ir`; give 0.
// It never overstates, so that no good input is refused: the vendor reports the rest cleanly.
constexpr cuda_version ltoir_producer(unsigned container, unsigned ir) {
  release_row oldest{cuda(11, 8), {}};
  for (const release_row& row : releases) {
    const bool reached = ir != 0 ? ir >= row.ltoir_ir
                                 : container >= row.ltoir_container && row.ltoir_container != oldest.ltoir_container;
    if (row.ltoir_ir != 0 && reached) oldest = row;
  }
  return oldest.release;
}

inline constexpr cuda_version never = cuda(99, 0);

struct arch_row {
  int number;
  cuda_version first;
  cuda_version last = never;
  cuda_version first_a = never;
  cuda_version first_f = never;
};

inline constexpr arch_row architectures[] = {{35, cuda(5, 0), cuda(11, 8)},
                                             {37, cuda(6, 5), cuda(11, 8)},
                                             {50, cuda(6, 0), cuda(12, 9)},
                                             {52, cuda(7, 0), cuda(12, 9)},
                                             {53, cuda(7, 5), cuda(12, 9)},
                                             {60, cuda(8, 0), cuda(12, 9)},
                                             {61, cuda(8, 0), cuda(12, 9)},
                                             {62, cuda(8, 0), cuda(12, 9)},
                                             {70, cuda(9, 0), cuda(12, 9)},
                                             {72, cuda(9, 2), cuda(12, 9)},
                                             {75, cuda(10, 0)},
                                             {80, cuda(11, 0)},
                                             {86, cuda(11, 1)},
                                             {87, cuda(11, 4)},
                                             {88, cuda(13, 0)},
                                             {89, cuda(11, 8)},
                                             {90, cuda(11, 8), never, cuda(12, 0)},
                                             {100, cuda(12, 8), never, cuda(12, 8), cuda(12, 9)},
                                             {101, cuda(12, 8), cuda(12, 9), cuda(12, 8), cuda(12, 9)},
                                             {103, cuda(12, 9), never, cuda(12, 9), cuda(12, 9)},
                                             {107, cuda(13, 4), never, cuda(13, 4), cuda(13, 4)},
                                             {110, cuda(13, 0), never, cuda(13, 0), cuda(13, 0)},
                                             {120, cuda(12, 8), never, cuda(12, 8), cuda(12, 9)},
                                             {121, cuda(12, 9), never, cuda(12, 9), cuda(12, 9)}};

struct release_range {
  cuda_version first = never;  // `never` for an architecture that is not in the table
  cuda_version last = never;
};

constexpr release_range releases_for(arch target) {
  for (const arch_row& row : architectures) {
    if (row.number != target.number) continue;
    if (target.suffix == arch_suffix::none) return {row.first, row.last};
    return {target.suffix == arch_suffix::a ? row.first_a : row.first_f, row.last};
  }
  return {};
}

constexpr bool may_know(cuda_version release, arch target) {
  const release_range known = releases_for(target);
  return release <= known.last && (release >= known.first || release > newest_known_release);
}

// sm_101 became sm_110 in CUDA 13, and was never in the family of sm_100.
constexpr int family_of(arch target) { return target.number == 101 ? 11 : target.number / 10; }

// Whether code of this kind, made for `made_for`, can be linked for `target`.
constexpr bool runs_on(code_kind kind, arch made_for, arch target) {
  if (made_for.suffix == arch_suffix::a) return made_for == target;
  const bool stays_in_family = kind == code_kind::cubin || made_for.suffix == arch_suffix::f;
  return made_for.number <= target.number && (!stays_in_family || family_of(made_for) == family_of(target));
}

}  // namespace detail

JITWELD_END
