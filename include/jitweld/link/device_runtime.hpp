// Finding the vendor's device runtime, libcudadevrt.a.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/code/code_library.hpp"
#include "jitweld/inspect/entry_opener.hpp"
#include "jitweld/inspect/outline.hpp"
#include "jitweld/plan/tables.hpp"
#include "jitweld/vendor/roots.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr const char* device_runtime_name = "cudadevrt";

inline bool is_device_runtime_symbol(std::string_view name) {
  return starts_with(name, "__cudaCDP") ||
         (starts_with(name, "cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z');
}

inline cuda_version producer_of(const std::string& path, const bytes& archive) {
  const result<outline> found = read_outline(path, archive);
  if (!found || found->units.empty()) return never;
  // A cubin names its release. Where it cannot be unpacked, the version of the PTX beside it has to do.
  cuda_version by_ptx{};
  entry_opener opener;
  for (const entry& one : found->units[0].entries) {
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
  search_roots roots = roots_of(tools);
  for (const found_tool* found : access::state(tools)->found_tools()) roots.put_first(root_of(found->path));
  bytes best;
  cuda_version best_version{};
  for (const std::string& path : files_under(roots.all(), os::library_folders(), os::device_runtime_library)) {
    const result<bytes> content = os::read_file(path);
    if (!content) continue;
    const cuda_version version = producer_of(path, *content);
    if (best.empty() || (version <= linker && (best_version > linker || version > best_version))) {
      best = *content;
      best_version = version;
    }
    if (best_version == linker) break;
  }
  if (!best.empty())
    return access::state(runtime_library(device_runtime_name, {archive(os::device_runtime_library, best)}));
  return fail(error_kind::tool_missing,
              {needed_for, " needs ", os::device_runtime_library, ", which was not found in: ", join(roots.all()),
               ". Install conda's cuda-cudart-static or pip's nvidia-cuda-runtime, or give it as an input."});
}

}  // namespace detail
JITWELD_END
