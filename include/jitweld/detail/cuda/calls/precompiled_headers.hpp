// Precompiled headers, for the prefixes of includes that repeat.
//
// NVRTC does not notice an edited header, so each key has a file of its own. A precompiled header works only in the
// copy of the library that made it. Whenever NVRTC warns about one, the source is compiled again without it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/base/lru_map.hpp"
#include "jitweld/detail/cuda/calls/header_trace.hpp"

JITWELD_BEGIN
namespace detail {

// Thread-safe.
class precompiled_headers {
 public:
  static precompiled_headers& of(const toolchain& tools) { return memory_of(tools).part<precompiled_headers>(); }

  // Nothing but jitweld may use `library`, as the size of its heap changes.
  result<tool_result> compile(const toolchain& tools, const found_tool& library, const tool_call& call) {
    const auto api = nvrtc_api::pch_functions::open(library);
    if (call.precompile.key.empty() || !api) return run_nvrtc_plainly(tools, library, call);
    const prefix_ptr known =
        find(cat({reinterpret_cast<std::uintptr_t>(library.library.handle), " ", call.precompile.key}));
    if (!call.lists_headers) {
      if (std::optional<tool_result> made = use_or_create(*known, *api, library, call)) return std::move(*made);
    }
    result<tool_result> made = run_nvrtc_plainly(tools, library, call);
    if (made && made->status == 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      known->has_compiled = true;
      known->is_unfit = known->is_unfit || has_message_about_prefix(*made, call);
    }
    return made;
  }

  // A file is little more than an image of the heap. NVRTC's default is too small for CUB on 13.5.
  static constexpr std::size_t heap_bytes = std::size_t{496} << 20;
  static constexpr std::uint64_t most_file_bytes = std::uint64_t{512} << 20;

  static void enlarge_heap(const nvrtc_api::pch_functions& api) {
    if (std::size_t size = 0; api.heap_size(&size) == 0 && size < heap_bytes) api.set_heap_size(heap_bytes);
  }

  // NVRTC maps its heap from a temporary file. On a full tmpfs, touching that kills the process with SIGBUS.
  static bool has_room_for(std::uint64_t size) {
    const std::vector<std::string> folders = os::temp_directories();
    const auto first =
        std::find_if(folders.begin(), folders.end(), [](const std::string& folder) { return !folder.empty(); });
    return first != folders.end() && os::free_bytes(*first) >= size;
  }

  // A precompiled header would lose it.
  static bool has_message_about_prefix(const tool_result& made, const tool_call& call) {
    return any_of(split(made.logs[0].info, '\n'), [&call](std::string_view line) {
      if (!contains(line, "): warning") && !contains(line, "): remark")) return false;
      const std::string source = call.inputs[0].name + "(";
      return !starts_with(line, source) || leading_number(line.substr(source.size())) <= call.precompile.lines;
    });
  }

  static bool went_well(const result<tool_result>& made) {
    const auto is_complaint = [](std::string_view line) {
      return contains(lower_case(std::string(line)), "warning") &&
             (contains(line, "precompiled header") || contains(line, "PCH"));
    };
    return made && made->status == 0 && !any_of(split(made->logs[0].info, '\n'), is_complaint);
  }

  // NVRTC uses a file only under the flags that it was made with.
  static tool_call with_flag(tool_call call, std::string flag) {
    const bool sets_messages =
        any_of(call.flags, [](std::string_view given) { return contains(given, "-pch-messages"); });
    add_if(call.flags, !sets_messages, "--pch-messages=false");
    call.flags.push_back(std::move(flag));
    return call;
  }

 private:
  struct prefix {
    bool has_compiled = false;
    bool is_unfit = false;
    temp_folder folder = nullptr;  // that holds its file, once there is one
  };
  using prefix_ptr = std::shared_ptr<prefix>;

  // For the host and its workers together.
  static constexpr std::uint64_t most_total_bytes = std::uint64_t{1} << 30;
  static constexpr std::size_t most_prefixes = 64;

  static std::string file_in(const os::temp_directory& folder) { return folder.path() + "/prefix.pch"; }

  prefix_ptr find(const std::string& key) {
    const std::lock_guard<std::mutex> lock(mutex_);
    prefix_ptr& known = recent_.find_or_add(key, most_prefixes);
    if (!known) known = std::make_shared<prefix>();
    return known;
  }

  // Unset if the source is to be compiled without a precompiled header.
  std::optional<tool_result> use_or_create(prefix& known, const nvrtc_api::pch_functions& api,
                                           const found_tool& library, const tool_call& call) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (known.folder && !os::status_of(file_in(*known.folder)).trusted) known.folder = nullptr;
    const prefix now = known;
    lock.unlock();
    if (now.is_unfit || !has_room_for(most_file_bytes)) return std::nullopt;
    if (!now.folder)
      return now.has_compiled || call.precompile.at_once ? create(known, api, library, call) : std::nullopt;

    result<tool_result> made = run_nvrtc(library, with_flag(call, "--use-pch=" + file_in(*now.folder)));
    if (!went_well(made)) return std::nullopt;
    made->used_precompiled_header = true;
    return std::move(*made);
  }

  // Only one is made at a time in all the host, so what is measured here is all that there is.
  std::optional<tool_result> create(prefix& known, const nvrtc_api::pch_functions& api, const found_tool& library,
                                    const tool_call& call) {
    const std::string& shared_folder = call.precompile.folder;
    const os::folder_lock only_maker(shared_folder);
    if (!only_maker.is_held() || !make_room_in(shared_folder) || !has_room_for(2 * most_file_bytes))
      return std::nullopt;
    const auto folder = std::make_shared<const os::temp_directory>(std::vector{shared_folder});
    if (folder->path().empty()) return std::nullopt;

    enlarge_heap(api);
    int status = 0;
    result<tool_result> made = run_nvrtc(library, with_flag(call, "--create-pch=" + file_in(*folder)),
                                         [&](nvrtc_api::handle program) { status = api.status(program); });
    // The fault may be in the rest of the source, or a full disk. Neither is one of the prefix.
    if (!made || made->status != 0) return std::nullopt;
    const std::lock_guard<std::mutex> lock(mutex_);
    known.is_unfit = status != 0 || !went_well(made) || has_message_about_prefix(*made, call) ||
                     os::status_of(file_in(*folder)).size > most_file_bytes;
    if (!known.is_unfit) known.folder = folder;
    return went_well(made) ? std::optional(std::move(*made)) : std::nullopt;
  }

  // Removes this process's files, the least recently used first, until the largest possible one would fit.
  bool make_room_in(const std::string& shared_folder) {
    const auto has_room = [&shared_folder] {
      std::uint64_t total = 0;
      for (const std::string& file : os::glob(shared_folder, "*/*.pch")) total += os::status_of(file).size;
      return total + most_file_bytes <= most_total_bytes;
    };
    os::temp_directory::remove_abandoned(shared_folder);
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto oldest = recent_.begin(); !has_room(); ++oldest) {
      if (oldest == recent_.end()) return false;
      if (oldest->second) oldest->second->folder = nullptr;
    }
    return true;
  }

  std::mutex mutex_;
  lru_map<std::string, prefix_ptr> recent_;
};

}  // namespace detail

JITWELD_END
