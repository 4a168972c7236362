// nvFatbin, from CUDA 12.4 on.
#pragma once

#include <cstddef>

#include "jitweld/detail/cuda/search/nvjitlink.hpp"

JITWELD_BEGIN
namespace detail {

inline const found_tool& find_nvfatbin(const toolchain& tools) {
  return find_once(tools, tool::nvfatbin, [&] {
    const auto identify = [](const found_tool& library) -> library_facts {
      void* address = library.symbol("nvFatbinVersion");
      unsigned major = 0;
      unsigned minor = 0;
      if (address == nullptr || reinterpret_cast<int (*)(unsigned*, unsigned*)>(address)(&major, &minor) != 0)
        return {};
      return {cuda(static_cast<int>(major), static_cast<int>(minor)), address};
    };
    library_spec spec{tool::nvfatbin,
                      {},
                      cat({"Install the CUDA toolkit (12.4 or later), conda's libnvfatbin or pip's nvidia-nvfatbin.",
                           name_a_toolkit}),
                      identify};
    for (int major = newest_major_tried; major >= 12; --major) spec.names.push_back(os::nvfatbin_library(major));
    return find_library(tools, options_of(tools).nvfatbin, spec, {},
                        [&tools](cuda_version version) { return against_driver(driver_to_serve(tools), version); });
  });
}

struct nvfatbin_api {
  using handle = void*;

  int (*create)(handle*, const char**, std::size_t);
  int (*destroy)(handle*);
  int (*add_cubin)(handle, const void*, std::size_t, const char*, const char*);
  int (*add_ptx)(handle, const char*, std::size_t, const char*, const char*, const char*);
  sized_getter<handle, void> content;
  const char* (*error_text)(int);

  static result<nvfatbin_api> open(const found_tool& library) {
    nvfatbin_api api{};
    binder bind(library);
    bind(api.create, "nvFatbinCreate");
    bind(api.destroy, "nvFatbinDestroy");
    bind(api.add_cubin, "nvFatbinAddCubin");
    bind(api.add_ptx, "nvFatbinAddPTX");
    bind(api.content.size, "nvFatbinSize");
    bind(api.content.get, "nvFatbinGet");
    bind(api.error_text, "nvFatbinGetErrorString");
    return bind.finish(api);
  }
};

}  // namespace detail

JITWELD_END
