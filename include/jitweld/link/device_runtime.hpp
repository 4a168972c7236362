// Finding the vendor's device runtime, libcudadevrt.a.
#pragma once

#include <string>
#include <string_view>

#include "jitweld/code/code_library.hpp"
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
  for (const entry& one : found->units[0].entries) {
    if (one.kind == code_kind::ptx) return first_release_with(one.ptx_version).value_or(never);
  }
  return {};
}

// The one from the toolkit of the tool that links; failing that, the newest that is no newer.
inline result<library_ptr> find_device_runtime(const toolchain& tools, cuda_version linker,
                                               std::string_view needed_for) {
  search_roots roots = roots_of(tools);
  for (const std::string& path : access::state(tools)->found_paths()) roots.put_first(root_of(path));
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
