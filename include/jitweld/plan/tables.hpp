// What each CUDA release knows. A release newer than these tables is asked, never refused.
#pragma once

#include <optional>
#include <string_view>

#include "jitweld/plan/environment.hpp"

JITWELD_BEGIN
namespace detail {

struct release_row {
  cuda_version release;
  ptx_isa newest_isa;
};

inline constexpr release_row releases[] = {
    {cuda(11, 0), isa(7, 0)}, {cuda(11, 1), isa(7, 1)}, {cuda(11, 2), isa(7, 2)}, {cuda(11, 3), isa(7, 3)},
    {cuda(11, 4), isa(7, 4)}, {cuda(11, 5), isa(7, 5)}, {cuda(11, 6), isa(7, 6)}, {cuda(11, 7), isa(7, 7)},
    {cuda(11, 8), isa(7, 8)}, {cuda(12, 0), isa(8, 0)}, {cuda(12, 1), isa(8, 1)}, {cuda(12, 2), isa(8, 2)},
    {cuda(12, 3), isa(8, 3)}, {cuda(12, 4), isa(8, 4)}, {cuda(12, 5), isa(8, 5)}, {cuda(12, 6), isa(8, 5)},
    {cuda(12, 7), isa(8, 6)}, {cuda(12, 8), isa(8, 7)}, {cuda(12, 9), isa(8, 8)}, {cuda(13, 0), isa(9, 0)},
    {cuda(13, 1), isa(9, 1)}, {cuda(13, 2), isa(9, 2)}, {cuda(13, 3), isa(9, 3)}, {cuda(13, 4), isa(9, 4)}};

inline constexpr cuda_version newest_known_release = cuda(13, 4);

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

// A fault that other projects work around; empty if none is known. Patch levels cannot be told apart.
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

}  // namespace detail

JITWELD_END
