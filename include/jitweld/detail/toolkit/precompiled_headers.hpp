// Precompiled headers, for the prefixes of includes that repeat.
//
// NVRTC does not notice an edited header, so each prefix key has a folder of its own. A precompiled header works only
// in the copy of the library that made it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "jitweld/detail/toolkit/nvrtc_call.hpp"
#include "jitweld/detail/toolkit/temp_folder.hpp"

JITWELD_BEGIN
namespace detail {

// Thread-safe.
class precompiled_headers {
 public:
  // Nothing but jitweld may use `library`, as the size of its heap changes.
  result<tool_result> compile(const toolchain& tools, const found_tool& library, const tool_call& call) {
    const auto api = nvrtc_api::pch_functions::open(library);
    if (call.prefix_key.empty() || !api) return run_nvrtc(library, call);
    const prefix_ptr known =
        find(cat({reinterpret_cast<std::uintptr_t>(library.library.handle), " ", call.prefix_key}));
    if (const temp_folder folder = folder_for(tools, *known, call.precompiles_at_once)) {
      result<tool_result> made = compile_in(*folder, *known, *api, library, call);
      // A full disk or heap must not be the user's error.
      if (!made || made->status == 0) return made;
    }
    result<tool_result> made = run_nvrtc(library, call);
    if (made && made->status == 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      known->has_compiled = true;
      known->is_unfit |= has_warning_in_header(*made, call);
    }
    return made;
  }

 private:
  struct prefix {
    std::string key;
    bool has_compiled = false;
    bool is_unfit = false;
    temp_folder folder = nullptr;
    std::size_t bytes = 0;  // of its file
  };
  using prefix_ptr = std::shared_ptr<prefix>;

  // The default is too small for CUB on 13.5. Pages that are not used cost nothing.
  static constexpr std::size_t least_heap_bytes = std::size_t{1} << 30;
  static constexpr std::size_t most_file_bytes = std::size_t{1} << 30;
  static constexpr std::size_t most_prefixes = 64;

  // A precompiled header would lose it.
  static bool has_warning_in_header(const tool_result& made, const tool_call& call) {
    return any_of(split(made.logs[0].info, '\n'), [&call](std::string_view line) {
      return contains(line, "): warning") && !starts_with(line, call.inputs[0].name + "(");
    });
  }

  prefix_ptr find(const std::string& key) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto found =
        std::find_if(recent_.begin(), recent_.end(), [&key](const prefix_ptr& one) { return one->key == key; });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
    } else {
      recent_.push_front(std::make_shared<prefix>(prefix{key}));
      if (recent_.size() > most_prefixes) recent_.pop_back();
    }
    return recent_.front();
  }

  temp_folder folder_for(const toolchain& tools, prefix& known, bool at_once) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (known.is_unfit || !(known.has_compiled || at_once)) return nullptr;
    if (!known.folder || !os::status_of(known.folder->path()).trusted) known.folder = make_temp_folder(tools);
    return known.folder;
  }

  result<tool_result> compile_in(const os::temp_directory& folder, prefix& known, const nvrtc_api::pch_functions& api,
                                 const found_tool& library, tool_call call) {
    if (std::size_t size = 0; api.heap_size(&size) == 0 && size < heap_bytes_) api.set_heap_size(heap_bytes_);
    append(call.flags, {"-pch", "--pch-dir=" + folder.path()});
    const bool sets_messages =
        any_of(call.flags, [](std::string_view flag) { return contains(flag, "-pch-messages"); });
    add_if(call.flags, !sets_messages, "--pch-messages=false");
    int status = 0;
    std::size_t needed = 0;
    result<tool_result> made = run_nvrtc(library, call, [&](nvrtc_api::handle program) {
      status = api.status(program);
      api.heap_required(program, &needed);
    });
    if (!made) return made;

    const std::lock_guard<std::mutex> lock(mutex_);
    if (status == nvrtc_api::no_pch_attempted) {
      made->used_precompiled_header = known.bytes != 0;
    } else if (status == nvrtc_api::pch_heap_exhausted && needed > heap_bytes_) {
      heap_bytes_ = needed + needed / 4;
    } else if (status == 0 && !has_warning_in_header(*made, call)) {
      known.bytes += needed;
    } else {
      known = {known.key, known.has_compiled, made->status == 0};
    }
    std::size_t total = 0;
    for (const prefix_ptr& one : recent_) {
      if (total += one->bytes; total > most_file_bytes && total != one->bytes) *one = {one->key};
    }
    return made;
  }

  std::mutex mutex_;
  std::list<prefix_ptr> recent_;  // the latest first
  std::atomic<std::size_t> heap_bytes_{least_heap_bytes};
};

}  // namespace detail

JITWELD_END
