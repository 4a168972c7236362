// The proxy's lines on standard error.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <jitweld/api/event.hpp>
#include <mutex>
#include <string>
#include <thread>

namespace proxy {

// One whole line, after "jitweld: ".
void report(const std::string& message);

// While it lives, it keeps one line on the terminal up to date, from the first second on. Without a terminal it does
// nothing.
class progress_line {
 public:
  progress_line();
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line();

  // Thread-safe.
  void note(const jitweld::event& news);

 private:
  void show_until_finished();

  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
  std::thread ticker_;
};

}  // namespace proxy
