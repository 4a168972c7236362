// NVRTC, paired with the tool that takes its output.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "jitweld/detail/cuda/search/programs.hpp"

JITWELD_BEGIN
namespace detail {

// NVRTC finds this file through its RPATH, which sanitizers lose, and reports its absence only as a number.
inline bool open_nvrtc_builtins(const found_tool& nvrtc) {
  const std::string builtins = os::nvrtc_builtins_library(*nvrtc.version);
  std::string why;
  return os::open_library(cat({os::directory_of(nvrtc.path), "/", builtins}), why) != nullptr ||
         os::open_system_library(builtins, why) != nullptr;
}

inline const found_tool& find_nvrtc(const toolchain& tools) {
  return find_once(tools, tool::nvrtc, [&] {
    const auto identify = [](const found_tool& library) -> library_facts {
      void* address = library.symbol("nvrtcVersion");
      int major = 0;
      int minor = 0;
      if (address == nullptr || reinterpret_cast<int (*)(int*, int*)>(address)(&major, &minor) != 0) return {};
      return {cuda(major, minor), address};
    };
    library_spec spec{tool::nvrtc,
                      {},
                      cat({"Install the CUDA toolkit, conda's cuda-nvrtc or pip's nvidia-cuda-nvrtc.", name_a_toolkit}),
                      identify};
    for (int major = newest_major_tried; major >= 11; --major) spec.names.push_back(os::nvrtc_library(major));
    const found_tool& partner = find_nvjitlink(tools).version ? find_nvjitlink(tools) : find_ptxas(tools);
    found_tool found =
        find_library(tools, options_of(tools).nvrtc, spec, toolkit_of(partner), [&](cuda_version version) {
          return against(partner.version ? tool_report(partner) : driver_to_serve(tools), version);
        });
    if (found.version && found.library.find_symbol == nullptr && !open_nvrtc_builtins(found)) {
      found.missing = cat({found.path, " needs ", os::nvrtc_builtins_library(*found.version),
                           ", which is neither beside it nor known to the system's loader. ",
                           "Install NVRTC again, or copy both files."});
      found.version.reset();
    }
    return found;
  });
}

// nvrtcBundledHeadersInfo, from 13.3.
struct bundled_headers_info {
  int available;
  std::size_t compressed_size;
  std::size_t uncompressed_size;
  int major;
  int minor;
  unsigned file_count;
};

struct nvrtc_api {
  using handle = void*;
  enum : int { invalid_option = 5 };

  compiler_function<handle*, const char*, const char*, int, const char* const*, const char* const*> create;
  int (*destroy)(handle*);
  int (*add_name)(handle, const char*);
  compiler_function<handle, int, const char* const*> compile;
  int (*lowered_name)(handle, const char*, const char**);
  sized_getter<handle> log;
  sized_getter<handle> code;
  int (*tile_ir_size)(handle, std::size_t*);  // null before 13.3

  // From 12.8.
  struct pch_functions {
    int (*heap_size)(std::size_t*);
    int (*set_heap_size)(std::size_t);
    int (*status)(handle);

    static result<pch_functions> open(const found_tool& library) {
      pch_functions api{};
      binder bind(library);
      bind(api.heap_size, "nvrtcGetPCHHeapSize");
      bind(api.set_heap_size, "nvrtcSetPCHHeapSize");
      bind(api.status, "nvrtcGetPCHCreateStatus");
      return bind.finish(api);
    }
  };

  // `code` gets the output of this kind.
  static result<nvrtc_api> open(const found_tool& library, code_kind output) {
    const std::string getter = output == code_kind::ptx     ? "nvrtcGetPTX"
                               : output == code_kind::cubin ? "nvrtcGetCUBIN"
                                                            : "nvrtcGetLTOIR";
    nvrtc_api api{};
    binder bind(library);
    bind(api.create, "nvrtcCreateProgram");
    bind(api.destroy, "nvrtcDestroyProgram");
    bind(api.add_name, "nvrtcAddNameExpression");
    bind(api.compile, "nvrtcCompileProgram");
    bind(api.lowered_name, "nvrtcGetLoweredName");
    bind(api.log.size, "nvrtcGetProgramLogSize");
    bind(api.log.get, "nvrtcGetProgramLog");
    bind(api.code.size, getter + "Size");
    bind(api.code.get, getter);
    api.tile_ir_size = reinterpret_cast<decltype(api.tile_ir_size)>(library.symbol("nvrtcGetTileIRSize"));
    return bind.finish(api);
  }
};

}  // namespace detail

JITWELD_END
