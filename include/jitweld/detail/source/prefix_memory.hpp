// What a host remembers about the includes that its sources begin with.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/base/lru_map.hpp"
#include "jitweld/detail/cuda/calls/precompiled_folder.hpp"
#include "jitweld/detail/source/header_reads.hpp"

JITWELD_BEGIN
namespace detail {

// Of a prefix whose includes no scan can follow.
struct listed_prefix {
  std::string key;                                      // of its precompiled header; never used for other files
  std::shared_ptr<const header_reads> reads = nullptr;  // null until NVRTC has listed them
  std::string stamp = {};                               // of the files that those led to
};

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

  // It begins anew if the files that were listed have changed.
  listed_prefix find(const std::string& prefix_key, function_ref<std::string(const header_reads&)> stamp_now) {
    listed_prefix known = find_or_begin(prefix_key, {});
    if (!known.reads || stamp_now(*known.reads) == known.stamp) return known;
    return find_or_begin(prefix_key, known.key);
  }

  // The first listing under a key stays.
  void set_listed(const std::string& prefix_key, listed_prefix listed) {
    const std::lock_guard<std::mutex> lock(mutex_);
    listed_prefix* const known = listed_.find(prefix_key);
    if (known != nullptr && known->key == listed.key && !known->reads) *known = std::move(listed);
  }

 private:
  listed_prefix find_or_begin(const std::string& prefix_key, const std::string& outdated_key) {
    constexpr std::size_t most_prefixes = 64;
    const std::lock_guard<std::mutex> lock(mutex_);
    listed_prefix& known = listed_.find_or_add(prefix_key, most_prefixes);
    if (known.key.empty() || known.key == outdated_key) known = {cat({prefix_key, " ", ++keys_made_})};
    return known;
  }

  std::mutex mutex_;
  temp_folder folder_;
  lru_map<std::string, listed_prefix> listed_;
  std::uint64_t keys_made_ = 0;
};

}  // namespace detail

JITWELD_END
