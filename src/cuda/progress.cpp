#include "src/cuda/progress.hpp"

#include <unistd.h>

#include <jitweld/detail/base/text.hpp>

namespace proxy {
namespace {

// Not through stdio, whose buffer and lock are the program's.
void write_to_standard_error(const std::string& text) {
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

void report(const std::string& message) {
  write_to_standard_error("jitweld: " + jitweld::detail::replace_all(message, "\n", " ") + "\n");
}

progress_line::progress_line() {
  if (::isatty(STDERR_FILENO) != 0) ticker_ = std::thread([this] { show_until_finished(); });
}

progress_line::~progress_line() {
  if (!ticker_.joinable()) return;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    is_finished_ = true;
  }
  finished_.notify_one();
  ticker_.join();
}

void progress_line::note(const jitweld::event& news) {
  if (news.kind != jitweld::event_kind::progress) return;
  const std::lock_guard<std::mutex> lock(mutex_);
  done_ = news.done;
  total_ = news.total;
}

void progress_line::show_until_finished() {
  using jitweld::detail::cat;
  constexpr const char* erase_line = "\r\033[K";
  std::unique_lock<std::mutex> lock(mutex_);
  int seconds = 0;
  while (!finished_.wait_for(lock, std::chrono::seconds(1), [this] { return is_finished_; })) {
    const std::string pieces = total_ > 1 ? cat({", ", done_, " of ", total_, " pieces"}) : "";
    write_to_standard_error(cat({erase_line, "jitweld: compiling PTX, ", ++seconds, " s", pieces}));
  }
  if (seconds != 0) write_to_standard_error(erase_line);
}

}  // namespace proxy
