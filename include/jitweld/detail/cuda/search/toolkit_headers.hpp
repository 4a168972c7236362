// Finding the headers of NVRTC's own release.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/search/nvrtc.hpp"

JITWELD_BEGIN
namespace detail {

struct toolkit_headers {
  std::vector<std::string> folders;  // real paths, in the order of the search
  bool needs_bundled = false;        // NVRTC's own copy of them must come first
  std::string missing;               // what to install
};

class toolkit_header_search {
 public:
  static toolkit_headers run(const toolchain& tools, const found_tool& nvrtc) {
    toolkit_header_search search(*nvrtc.version);
    if (nvrtc.library.find_symbol == nullptr) {
      search.add_root(root_of(nvrtc.path));
      search.add_root(root_of(nvrtc.found_as));
    }
    const std::size_t own = search.candidates_.size();
    for (const std::string& root : roots_of(tools).all()) search.add_root(root);
    return search.choose(own, nvrtc.symbol("nvrtcInstallBundledHeaders") != nullptr);
  }

 private:
  struct candidate {
    std::string folder;
    std::string root;
    std::optional<cuda_version> release;  // only the runtime's headers tell it
  };

  explicit toolkit_header_search(cuda_version wanted) : wanted_(wanted) {}

  static bool has(const candidate& one, std::string_view file) {
    return os::status_of(cat({one.folder, "/", file})).exists;
  }

  static std::optional<cuda_version> release_in(const std::string& folder) {
    const result<bytes> text = os::read_file(folder + "/cuda_runtime_api.h");
    const auto number = text ? leading_number(trim(after(text->view(), "#define CUDART_VERSION"))) : std::nullopt;
    if (!number || *number >= 100000) return std::nullopt;
    return cuda(static_cast<int>(*number / 1000), static_cast<int>(*number % 1000 / 10));
  }

  // From CUDA 13 all wheels unpack into nvidia/cuMAJOR. Before, each had a folder of its own.
  bool is_wheel_of_other_major(const std::string& folder) const {
    const std::string wheel = os::directory_of(folder);
    if (os::file_name_of(os::directory_of(wheel)) != "nvidia") return false;
    const std::string name = os::file_name_of(wheel);
    return major_of(wanted_) >= 13 ? name != cat({"cu", major_of(wanted_)})
                                   : leading_number(after(name, "cu")).has_value();
  }

  void add_root(const std::string& root) {
    for (const std::string& pattern : os::include_folders()) {
      for (const std::string& path : os::glob(root, pattern)) {
        const std::string folder = os::real_path(path);
        const auto is_it = [&folder](const candidate& one) { return one.folder == folder; };
        if (is_wheel_of_other_major(path) || any_of(candidates_, is_it)) continue;
        const std::optional<cuda_version> release = release_in(folder);
        if (!release || major_of(*release) == major_of(wanted_)) candidates_.push_back({folder, root, release});
      }
    }
  }

  // The first `own` candidates came with NVRTC itself.
  toolkit_headers choose(std::size_t own, bool has_bundled) {
    auto runtime = std::find_if(candidates_.begin(), candidates_.end(),
                                [this](const candidate& one) { return one.release == wanted_; });
    const bool is_exact = runtime != candidates_.end();
    const auto end_of_own = candidates_.begin() + static_cast<std::ptrdiff_t>(own);
    if (!is_exact) {
      runtime =
          std::find_if(candidates_.begin(), end_of_own, [](const candidate& one) { return has(one, "cuda_fp16.h"); });
      if (runtime == end_of_own)
        runtime =
            std::find_if(end_of_own, candidates_.end(), [](const candidate& one) { return one.release.has_value(); });
    }
    const candidate first = runtime == candidates_.end() ? candidate() : *runtime;
    std::stable_partition(candidates_.begin(), candidates_.end(),
                          [&first](const candidate& one) { return one.root == first.root; });

    toolkit_headers found;
    add_if(found.folders, !first.folder.empty(), first.folder);
    const auto add_folder_with = [&](std::string_view landmark, std::string_view below = {}) {
      for (const candidate& one : candidates_) {
        if ((one.release && one.release != first.release) || !has(one, landmark)) continue;
        add_once(found.folders, below.empty() ? one.folder : os::real_path(cat({one.folder, "/", below})));
        return true;
      }
      return false;
    };
    add_folder_with("crt");
    add_folder_with("nv");
    const bool has_cccl = add_folder_with("cccl", "cccl") || add_folder_with("cuda/std");
    add_folder_with("curand_kernel.h");
    found.needs_bundled = has_bundled && !(is_exact && has_cccl);
    if (first.folder.empty() || !has_cccl) found.missing = missing_text(first.folder.empty(), !has_cccl);
    return found;
  }

  std::string missing_text(bool lacks_runtime, bool lacks_cccl) const {
    const std::string suffix = major_of(wanted_) >= 13 ? "" : cat({"-cu", major_of(wanted_)});
    std::vector<std::string> wheels;
    std::vector<std::string> packages;
    add_if(wheels, lacks_runtime, "nvidia-cuda-runtime" + suffix);
    add_if(packages, lacks_runtime, "cuda-cudart-dev");
    add_if(wheels, lacks_cccl, "nvidia-cuda-cccl" + suffix);
    add_if(packages, lacks_cccl, "cuda-cccl");
    return cat({lacks_runtime ? "The headers" : "The CCCL headers", " of CUDA ", wanted_,
                " were not found. Install pip's ", join(wheels, " and "), ", or conda's ", join(packages, " and "),
                ", of that release.", name_a_toolkit});
  }

  cuda_version wanted_;
  std::vector<candidate> candidates_;
};

}  // namespace detail

JITWELD_END
