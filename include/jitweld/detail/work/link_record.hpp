// What the threads of one link note about it: how long each step took, and what its caller should hear.
//
// It is only written during the link, and only read for the plan and the warnings. No decision depends on it.
#pragma once

#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/core/bytes.hpp"
#include "jitweld/api/core/error.hpp"
#include "jitweld/api/link_plan.hpp"
#include "jitweld/api/linker_config.hpp"
#include "jitweld/detail/base/lazy.hpp"
#include "jitweld/detail/work/event_gate.hpp"

JITWELD_BEGIN
namespace detail {

enum class remark_kind : unsigned char { note, warning };

// Thread-safe.
class link_record {
 public:
  using clock = std::chrono::steady_clock;

  link_record(const linker_config& config, std::string link_name)
      : events(config.events), link_name_(std::move(link_name)), sends_stages_(sends_details(config)) {}

  // Stages follow each other, so each began when the last one ended.
  void end_stage(link_step stage) {
    const clock::time_point now = clock::now();
    std::unique_lock<std::mutex> lock(mutex_);
    const std::chrono::nanoseconds duration = now - stage_start_;
    steps_.push_back({stage, {}, stage_start_ - start_, duration});
    stage_start_ = now;
    lock.unlock();
    if (sends_stages_) events.send({event_kind::stage_finished, link_name_, 0, 0, stage, duration});
  }

  void end_step(timed_step step, clock::time_point began) {
    const clock::time_point now = clock::now();
    const std::lock_guard<std::mutex> lock(mutex_);
    step.start = began - start_;
    step.duration = now - began;
    steps_.push_back(std::move(step));
  }

  std::vector<timed_step> steps() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return steps_;
  }

  // Notes and warnings hold for this run alone, and so stay out of the cache.
  void remark(remark_kind kind, std::string text) {
    const std::lock_guard<std::mutex> lock(mutex_);
    remarks_.emplace(kind, std::move(text));
  }

  std::vector<std::string> remarks(remark_kind kind) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::vector<std::string> texts;
    for (const auto& [its_kind, text] : remarks_) add_if(texts, its_kind == kind, text);
    return texts;
  }

  void note_header(const std::string& path, const bytes& content) {
    const std::lock_guard<std::mutex> lock(mutex_);
    headers_.emplace(path, content);
  }

  // The files that its sources include, by path, but for the toolkit's.
  std::map<std::string, bytes> headers() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return headers_;
  }

  std::vector<std::string> header_paths() const {
    std::vector<std::string> paths;
    for (const auto& [path, content] : headers()) paths.push_back(path);
    return paths;
  }

  event_gate events;

 private:
  const std::string link_name_;
  const bool sends_stages_;
  mutable std::mutex mutex_;
  const clock::time_point start_ = clock::now();
  clock::time_point stage_start_ = start_;
  std::vector<timed_step> steps_;
  std::set<std::pair<remark_kind, std::string>> remarks_;
  std::map<std::string, bytes> headers_;
};

// Null in a job that a user has made from nothing.
using record_ptr = std::shared_ptr<link_record>;

inline void remark(const record_ptr& record, remark_kind kind, std::initializer_list<text_piece> text) {
  if (record) record->remark(kind, cat(text));
}

inline void end_stage(const record_ptr& record, link_step stage) {
  if (record) record->end_stage(stage);
}

// The fields are set one by one, because nvcc drops a {} that stands for a duration.
inline timed_step compile_step(link_step step, std::string input, std::size_t ptx_bytes,
                               std::vector<std::string> kernels) {
  timed_step made{step, std::move(input)};
  made.ptx_bytes = ptx_bytes;
  made.kernels = std::move(kernels);
  return made;
}

template <class Work>
auto timed(const record_ptr& record, timed_step step, const Work& work) {
  const link_record::clock::time_point began = link_record::clock::now();
  auto outcome = work();
  if (record) record->end_step(std::move(step), began);
  return outcome;
}

template <class Work>
auto timed(const record_ptr& record, link_step step, std::string_view subject, const Work& work) {
  return timed(record, {step, std::string(subject)}, work);
}

}  // namespace detail

JITWELD_END
