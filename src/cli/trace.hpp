// --trace: the steps of links in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "src/cli/report.hpp"

namespace cli {

// Each link is a process. Its stages are the first row, and the work within them fills as many rows as ran at once.
inline json trace_json(const std::vector<jw::linked_image>& images) {
  using std::chrono::nanoseconds;
  const auto microseconds = [](nanoseconds time) { return std::chrono::duration<double, std::micro>(time).count(); };
  json events = json::array();
  for (std::size_t process = 1; process <= images.size(); ++process) {
    const jw::linked_image& image = images[process - 1];
    events.push_back(
        {{"name", "process_name"}, {"ph", "M"}, {"pid", process}, {"args", {{"name", to_string(image.target())}}}});
    std::vector<jw::timed_step> steps = image.plan().steps;
    std::stable_sort(steps.begin(), steps.end(), [](const auto& x, const auto& y) { return x.start < y.start; });
    std::vector<nanoseconds> row_ends{nanoseconds::max()};
    for (const jw::timed_step& step : steps) {
      const bool is_stage = step.step <= jw::link_step::verify;
      std::size_t row = 0;
      while (!is_stage && row < row_ends.size() && row_ends[row] > step.start) ++row;
      row_ends.resize(std::max(row_ends.size(), row + 1));
      if (!is_stage) row_ends[row] = step.start + step.duration;
      events.push_back({{"name", to_string(step.step)},
                        {"cat", is_stage ? "stage" : "work"},
                        {"ph", "X"},
                        {"pid", process},
                        {"tid", row + 1},
                        {"ts", microseconds(step.start)},
                        {"dur", microseconds(step.duration)},
                        {"args", {{"input", step.input}, {"ptx_bytes", step.ptx_bytes}, {"kernels", step.kernels}}}});
    }
  }
  return {{"traceEvents", events}, {"displayTimeUnit", "ms"}};
}

}  // namespace cli
