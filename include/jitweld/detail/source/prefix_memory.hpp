// What a host remembers about the includes that its sources begin with.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <unordered_set>

#include "jitweld/detail/cuda/calls/precompiled_folder.hpp"

JITWELD_BEGIN
namespace detail {

// A part of a toolchain's memory. Thread-safe.
class prefix_memory {
 public:
  static prefix_memory& of(const toolchain& tools) { return memory_of(tools).part<prefix_memory>(); }

  // For precompiled headers; empty if there is none. It lasts as long as the toolchain.
  std::string folder(const toolchain& tools) {
    const temp_folder shared = precompiled_folder::get(tools);
    const std::lock_guard<std::mutex> lock(mutex_);
    folder_ = shared;
    return shared ? precompiled_folder::files_in(*shared) : "";
  }

  // Notes that every header which NVRTC has read for this prefix was in its key.
  void set_verified(const std::string& key) {
    constexpr std::size_t most_keys = 1024;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (verified_.size() == most_keys) verified_.clear();
    verified_.insert(key);
  }

  bool is_verified(const std::string& key) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    return verified_.count(key) != 0;
  }

 private:
  mutable std::mutex mutex_;
  temp_folder folder_;
  std::unordered_set<std::string> verified_;
};

}  // namespace detail

JITWELD_END
