// The part of --explain that says where the time of a staged link went.
#pragma once

#include <algorithm>
#include <chrono>
#include <jitweld/api/link_plan.hpp>
#include <string>
#include <vector>

namespace cli {

// The pieces that this link compiled, slowest first; empty if it compiled none.
inline std::string piece_times(const jitweld::link_plan& plan) {
  using jitweld::detail::cat;
  using std::chrono::nanoseconds;
  const auto ms = [](nanoseconds time) {
    return cat({std::chrono::round<std::chrono::milliseconds>(time).count(), " ms"});
  };
  std::vector<jitweld::timed_step> pieces;
  nanoseconds work{0};
  nanoseconds compiling{0};
  nanoseconds optimising{0};
  nanoseconds all{0};
  for (const jitweld::timed_step& step : plan.steps) {
    all = std::max(all, step.start + step.duration);
    if (step.step == jitweld::link_step::compile_pieces) compiling += step.duration;
    if (step.step == jitweld::link_step::run_lto) optimising += step.duration;
    if (step.step != jitweld::link_step::compile_piece) continue;
    pieces.push_back(step);
    work += step.duration;
  }
  if (pieces.empty()) return {};
  std::stable_sort(pieces.begin(), pieces.end(), [](const auto& x, const auto& y) { return x.duration > y.duration; });
  std::string text;
  for (const jitweld::timed_step& piece : pieces) {
    text += cat({"  piece of ", piece.input, ": ", piece.ptx_bytes, " bytes, ", ms(piece.duration)});
    if (!piece.kernels.empty()) text += ", " + piece.kernels[0];
    text += piece.kernels.size() > 1 ? cat({" and ", piece.kernels.size() - 1, " more\n"}) : "\n";
  }
  const std::string bound = optimising > compiling ? cat({"the groups of LTO, ", ms(optimising)})
                            : compiling < all / 2  ? cat({"the stages besides compiling, ", ms(all - compiling)})
                            : pieces[0].duration >= compiling * 3 / 4
                                ? cat({"its slowest piece, ", ms(pieces[0].duration)})
                                : cat({"the number of jobs: its pieces take ", ms(work), " in all"});
  return cat({text, "  the link took ", ms(all), ", and is bound by ", bound, "\n"});
}

}  // namespace cli
