// What a toolchain has found, and for how long it remembers that.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/api/code_library.hpp"
#include "jitweld/api/toolchain.hpp"
#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/os/platform.hpp"

JITWELD_BEGIN
namespace detail {

struct found_tool : tool_report {
  library_source library;
  std::string found_as;  // `path`, before links were followed
  std::string build_id;  // empty if the file has none
  os::file_status file;  // when it was found
  std::string banner;    // what a program says of its version
  int shortage = 0;      // an errno value, if a lack of descriptors or processes may have hidden a candidate

  bool is_replaced() const { return version && !os::is_same_file(file, os::status_of(path)); }

  void* symbol(const char* name) const {
    if (library.find_symbol != nullptr) return library.find_symbol(name);
    return library.handle == nullptr ? nullptr : os::find_symbol(library.handle, name);
  }
};

// A toolkit's libcudadevrt.a, as a runtime library.
struct device_runtime {
  std::string path;
  os::file_status file;
  library_ptr library;
};

// Thread-safe.
class toolchain_memory {
 public:
  struct facts {
    std::map<std::pair<tool, std::optional<cuda_version>>, std::shared_ptr<const found_tool>>
        tools;  // by stated driver
    std::map<std::pair<tool, cuda_version>, ptx_isa> ptx_limits;
    std::map<cuda_version, device_runtime> device_runtimes;  // by the linker's release
    bool has_swept = false;                                  // for the temporary folders of ended processes
  };

  explicit toolchain_memory(toolchain_memory* before_fork) {
    if (before_fork != nullptr && before_fork->mutex_.try_lock()) facts_ = before_fork->facts_;
  }

  template <class Use>
  auto with_facts(const Use& use) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return use(facts_);
  }

  // The one object of this type, made at its first use. The child of a fork gets a new one.
  template <class Part>
  Part& part() {
    static char tag = 0;
    const std::lock_guard<std::mutex> lock(mutex_);
    std::shared_ptr<void>& known = parts_[&tag];
    if (!known) known = std::make_shared<Part>();
    return *static_cast<Part*>(known.get());
  }

  // Held during the search for a tool, so that the threads which need it together search once.
  std::array<std::mutex, tool_count> searching;

 private:
  std::mutex mutex_;
  facts facts_;
  std::map<const void*, std::shared_ptr<void>> parts_;
};

inline const toolchain_options& options_of(const toolchain& tools) { return access::state(tools)->handle->options; }
inline toolchain_memory& memory_of(const toolchain& tools) { return access::state(tools)->handle->memory.get(); }

// A new view, for one link.
inline toolchain current_tools(const toolchain& tools, std::optional<cuda_version> stated_driver = std::nullopt) {
  return access::make<toolchain>(toolchain_view{access::state(tools)->handle, stated_driver, {}});
}

// Null unless this view has asked for the tool. It lives as long as the view.
inline const found_tool* if_searched(const toolchain& tools, tool which) {
  return access::state(tools)->tools[static_cast<std::size_t>(which)].get().get();
}

// A program that was replaced on disk is searched for again; a loaded library stays as it is.
inline std::shared_ptr<const found_tool> remembered_or_found(const toolchain& tools, tool which,
                                                             function_ref<found_tool()> search) {
  toolchain_memory& memory = memory_of(tools);
  const std::pair key(which, access::state(tools)->stated_driver);
  const std::lock_guard<std::mutex> lock(memory.searching[static_cast<std::size_t>(which)]);
  std::shared_ptr<const found_tool> known = memory.with_facts([&](auto& facts) { return facts.tools[key]; });
  if (known && !((which == tool::ptxas || which == tool::nvlink) && known->is_replaced())) return known;

  const int earlier = std::exchange(os::last_shortage(), 0);
  found_tool found = search();
  found.shortage = std::exchange(os::last_shortage(), earlier);
  if (found.shortage != 0 && !found.version) {
    found.missing = cat({"the search for ", to_string(which), " failed: ", std::strerror(found.shortage),
                         ". Free some, or raise the process's limit, and link again."});
  }
  known = share(std::move(found));
  memory.with_facts([&](auto& facts) { facts.tools[key] = known->shortage == 0 ? known : nullptr; });
  return known;
}

inline const found_tool& find_once(const toolchain& tools, tool which, function_ref<found_tool()> search) {
  const found_tool* found = if_searched(tools, which);
  if (found == nullptr)
    found = access::state(tools)
                ->tools[static_cast<std::size_t>(which)]
                .set(remembered_or_found(tools, which, search))
                .get();
  // A search that builds on this one is no surer.
  os::note_failure(found->shortage);
  return *found;
}

// The next view searches again.
inline void forget_tool(const toolchain& tools, tool which) {
  memory_of(tools).with_facts([&](auto& facts) { facts.tools.erase({which, access::state(tools)->stated_driver}); });
}

// Empty unless the tool was searched for in vain.
inline std::string missing_text(const toolchain& tools, tool which) {
  const found_tool* found = if_searched(tools, which);
  return found != nullptr ? found->missing : "";
}

}  // namespace detail

JITWELD_END
