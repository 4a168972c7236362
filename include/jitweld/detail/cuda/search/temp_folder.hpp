// The temporary folders of a toolchain.
#pragma once

#include <memory>
#include <utility>

#include "jitweld/detail/cuda/search/found_tool.hpp"
#include "jitweld/detail/os/temp_directory.hpp"

JITWELD_BEGIN
namespace detail {

using temp_folder = std::shared_ptr<const os::temp_directory>;

// Null if none can be made. The first also removes those that ended processes have left.
inline temp_folder make_temp_folder(const toolchain& tools) {
  temp_folder folder = std::make_shared<const os::temp_directory>();
  if (folder->path().empty()) return nullptr;
  if (!memory_of(tools).with_facts([](auto& facts) { return std::exchange(facts.has_swept, true); }))
    os::temp_directory::remove_abandoned(os::directory_of(folder->path()));
  return folder;
}

}  // namespace detail

JITWELD_END
