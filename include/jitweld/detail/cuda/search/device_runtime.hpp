// Finding the vendor's device runtime, libcudadevrt.a.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/api/code_library.hpp"
#include "jitweld/detail/code/inputs/closure.hpp"
#include "jitweld/detail/code/inputs/entry_opener.hpp"
#include "jitweld/detail/code/inputs/outline.hpp"
#include "jitweld/detail/cuda/search/roots.hpp"
#include "jitweld/detail/releases/tables.hpp"

JITWELD_BEGIN
namespace detail {

inline bool is_device_runtime_symbol(std::string_view name) {
  return starts_with(name, "__cudaCDP") ||
         (starts_with(name, "cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z');
}

inline cuda_version producer_of(const input& archive) {
  const std::string& path = archive.name;
  const result<outline_ptr> found = outline_of(archive, path);
  if (!found || (*found)->units.empty()) return never;
  // A cubin names its release. Where it cannot be unpacked, the version of the PTX beside it has to do.
  cuda_version by_ptx{};
  entry_opener opener;
  for (const entry& one : (*found)->units[0].entries) {
    if (one.kind == code_kind::ptx) by_ptx = first_release_with(one.ptx_version).value_or(never);
    if (one.kind != code_kind::cubin) continue;
    if (const result<entry> opened = opener.open(path, one); opened && opened->producer != cuda_version{})
      return opened->producer;
  }
  return by_ptx;
}

// The one from the toolkit of the tool that links; failing that, the newest that is no newer.
inline result<library_ptr> find_device_runtime(const toolchain& tools, cuda_version linker,
                                               std::string_view needed_for) {
  device_runtime best = memory_of(tools).with_facts([linker](auto& facts) { return facts.device_runtimes[linker]; });
  if (best.library && os::is_same_file(best.file, os::status_of(best.path))) return best.library;

  search_roots roots = roots_of(tools);
  for (const tool which : {tool::nvjitlink, tool::nvlink, tool::ptxas, tool::nvrtc}) {
    if (const found_tool* found = if_searched(tools, which); found != nullptr && found->version)
      roots.put_first(root_of(found->path));
  }
  best = {};
  cuda_version best_version{};
  os::last_shortage() = 0;
  for (const std::string& path : files_under(roots.all(), os::library_folders(), os::device_runtime_library)) {
    const os::file_status file = os::status_of(path);
    const result<bytes> content = os::read_file(path);
    if (!content) continue;
    const archive code(os::device_runtime_library, *content);
    const cuda_version version = producer_of(*input_of(code));
    if (!best.library || (version <= linker && (best_version > linker || version > best_version))) {
      best = {path, file, access::state(runtime_library(device_runtime_name, {code}))};
      best_version = version;
    }
    if (best_version == linker) break;
  }
  if (os::last_shortage() == 0) memory_of(tools).with_facts([&](auto& facts) { facts.device_runtimes[linker] = best; });
  if (best.library) return best.library;
  return fail(error_kind::tool_missing,
              {needed_for, " needs ", os::device_runtime_library, ", which was not found in: ", join(roots.all()),
               ". Install conda's cuda-cudart-static or pip's nvidia-cuda-runtime, or give it as an input, in a "
               "runtime_library named cudadevrt."});
}

}  // namespace detail
JITWELD_END
