// The workers of a toolchain: finding their program, and starting, keeping and ending them.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/detail/cuda/search/temp_folder.hpp"
#include "jitweld/detail/cuda/workers/worker_messages.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

// Set by serve_if_worker().
inline std::atomic<bool> host_can_serve{false};

// Empty if there is none.
inline std::string worker_program(const toolchain& tools) {
  if (!os::has_workers || !os::environment_variable(os::in_worker_variable).empty()) return {};
  if (!options_of(tools).worker.empty()) return options_of(tools).worker;
  if (const std::string named = os::environment_variable("JITWELD_WORKER"); !named.empty())
    return named == "none" ? "" : named;
  if (host_can_serve) return os::running_program();
  const std::string host = os::own_program();
  if (host.empty()) return {};
  const std::string beside = os::directory_of(host) + "/jitweld-worker";
  return os::status_of(beside).is_regular ? beside : "";
}

// The mode of the workers that use and make stored precompiled headers.
inline constexpr char fixed_addresses[] = "fixed addresses";

struct worker {
  std::string program;
  std::string mode;    // of optimisation: one call in another mode would spoil its libraries
  temp_folder folder;  // null if none could be made; it outlives the process
  os::worker_process process = {};
  std::chrono::steady_clock::time_point ends = {};  // while it is idle
  std::string shared_folder = {};                   // where it may leave temporary folders of its own

  std::string log_path() const { return folder ? folder->path() + "/log" : ""; }

  // What it has printed.
  std::string log() const {
    const result<bytes> text = os::read_file(log_path());
    return text ? std::string(text->view().substr(0, os::max_process_output)) : "";
  }
};

// While any worker is idle, one thread waits to end it. Thread-safe.
class worker_pool {
 public:
  using pointer = std::unique_ptr<worker>;

  worker_pool() = default;
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool() {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      for (const pointer& one : idle_) retire(*one);
    }
    if (thread_) os::join_thread(*thread_);
  }

  // The caller holds a slot of the scheduler, and gives the worker back. An error of the kind tool_missing says why
  // none can be had.
  result<pointer> take(const linker_config& config, const std::string& program, const std::string& mode,
                       const std::optional<cancellation>& cancel) {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      // The latest has the warmest precompiled headers.
      for (auto at = idle_.begin(); at != idle_.end(); ++at) {
        worker& one = **at;
        if (one.ends == retired || one.program != program || one.mode != mode || one.process.has_ended()) continue;
        pointer taken = std::move(*at);
        idle_.erase(at);
        ++busy_;
        return taken;
      }
      if (const auto known = faults_.find(program); known != faults_.end() && known->second.stands_for(program))
        return known->second.cause;
      std::size_t count = ++busy_;
      for (const pointer& one : idle_) {
        if (one->ends != retired && ++count > scheduler_of(config)->jobs) retire(*one);
      }
    }
    pointer fresh(new worker{program, mode, make_temp_folder(config.toolchain)});
    const result<void> started = start(*fresh, std::min(options_of(config.toolchain).deadline, greeting_time), cancel);
    if (started) return fresh;
    give_back(std::move(fresh), std::nullopt);
    return started.error();
  }

  // Without a time it is killed at once. Another thread waits for that, which can take long.
  void give_back(pointer used, std::optional<std::chrono::milliseconds> idle_time) {
    const std::lock_guard<std::mutex> lock(mutex_);
    --busy_;
    if (idle_time) {
      used->ends = os::time_after(*idle_time);
    } else {
      retire(*used);
    }
    if (!is_watching_) {
      if (thread_) os::join_thread(*thread_);
      is_watching_ = os::start_thread(watch_, thread_.emplace());
      if (!is_watching_) return thread_.reset();
    }
    idle_.push_front(std::move(used));
    changed_.notify_all();
  }

 private:
  static constexpr std::chrono::steady_clock::time_point retired{};
  static constexpr std::chrono::milliseconds greeting_time = std::chrono::seconds(20);

  // Why a program did not serve. It is tried again when its file has changed, or after its rest.
  struct start_fault {
    error cause;
    std::string stamp;
    std::chrono::milliseconds rest;
    std::chrono::steady_clock::time_point rests_until = os::time_after(rest);

    bool stands_for(const std::string& program) const {
      return std::chrono::steady_clock::now() < rests_until && stamp == os::stamp_of(os::status_of(program));
    }
  };

  void retire(worker& one) {
    one.process.kill();
    one.ends = retired;
    changed_.notify_all();
  }

  result<void> start(worker& fresh, std::chrono::milliseconds patience, const std::optional<cancellation>& cancel) {
    os::process_request request;
    request.arguments = {fresh.program, std::string(worker_flag), cat({os::process_id()})};
    request.temp_dir = fresh.folder ? fresh.folder->path() : "";
    request.fixes_addresses = fresh.mode == fixed_addresses;
    if (const int cause = fresh.process.start(request, fresh.log_path()); cause != 0) {
      return fail(error_kind::tool_missing, {"the worker ", fresh.program, " could not be started: ",
                                             std::strerror(cause), ". Check its path, and the limits of this process"});
    }
    std::string greeting;
    const os::transfer heard = receive_message(fresh.process, greeting, {os::time_after(patience), cancel});
    if (heard == os::transfer::cancelled) return cancelled_error();
    if (heard == os::transfer::timed_out) return note_slow_start(fresh.program, patience);
    const std::lock_guard<std::mutex> lock(mutex_);
    if (heard == os::transfer::done && greeting == worker_greeting) {
      faults_.erase(fresh.program);
      return {};
    }
    const error cause =
        fail(error_kind::tool_missing, {fresh.program, " did not answer as '", worker_greeting,
                                        "'. Build jitweld-worker from the same release of jitweld as this program"});
    // One that has ended at once costs little to try again, and may have lacked memory.
    if (heard != os::transfer::closed) remember(fresh.program, cause, std::chrono::milliseconds::max());
    return cause;
  }

  // The machine may only have been busy. A program that never answers is tried less and less often.
  error note_slow_start(const std::string& program, std::chrono::milliseconds patience) {
    constexpr std::chrono::milliseconds first_rest = std::chrono::seconds(1);
    constexpr std::chrono::milliseconds longest_rest = std::chrono::minutes(10);
    error cause = fail(error_kind::tool_missing, {"the worker ", program, " did not answer within ", patience.count(),
                                                  " ms. Check that it is jitweld-worker; a later link tries again"});
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto known = faults_.find(program);
    if (known == faults_.end()) {
      remember(program, cause, first_rest);
    } else if (!known->second.stands_for(program)) {
      remember(program, cause, 4 * std::min(known->second.rest, longest_rest / 4));
    }
    return cause;
  }

  void remember(const std::string& program, const error& cause, std::chrono::milliseconds rest) {
    faults_.insert_or_assign(program, start_fault{cause, os::stamp_of(os::status_of(program)), rest});
  }

  void watch() {
    std::unique_lock<std::mutex> lock(mutex_);
    while (!idle_.empty()) {
      const auto next = std::min_element(idle_.begin(), idle_.end(),
                                         [](const pointer& x, const pointer& y) { return x->ends < y->ends; });
      if (const std::chrono::steady_clock::time_point ends = (*next)->ends; ends > std::chrono::steady_clock::now()) {
        changed_.wait_until(lock, ends);
        continue;
      }
      pointer ended = std::move(*next);
      idle_.erase(next);
      lock.unlock();
      const std::string shared_folder = ended->shared_folder;
      ended.reset();
      if (!shared_folder.empty()) os::temp_directory::remove_abandoned(shared_folder);
      lock.lock();
    }
    is_watching_ = false;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<pointer> idle_;  // the latest first; also those that were killed and must be waited for
  std::size_t busy_ = 0;
  std::map<std::string, start_fault> faults_;  // by program
  std::function<void()> watch_ = [this] { watch(); };
  std::optional<os::thread_handle> thread_;
  bool is_watching_ = false;
};

}  // namespace detail

JITWELD_END
