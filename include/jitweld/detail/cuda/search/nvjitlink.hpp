// nvJitLink, 12.0 and later, through the names that every release of a major version has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "jitweld/detail/cuda/bindings/c_api.hpp"
#include "jitweld/detail/cuda/search/driver.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr int newest_major_tried = 15;

inline std::string nvjitlink_symbol(std::string_view function, int major, int minor = 0) {
  return cat({"__nvJitLink", function, "_", major, "_", minor});
}

inline library_facts identify_nvjitlink(const found_tool& library) {
  if (void* address = library.symbol("nvJitLinkVersion")) {
    if (os::binary_at(address).is_drop_in) return {};
    unsigned major = 0;
    unsigned minor = 0;
    if (reinterpret_cast<int (*)(unsigned*, unsigned*)>(address)(&major, &minor) != 0) return {};
    return {cuda(static_cast<int>(major), static_cast<int>(minor)), address};
  }
  // Before 12.3 only the highest suffix tells.
  for (int minor = 2; minor >= 0; --minor) {
    if (void* address = library.symbol(nvjitlink_symbol("Destroy", 12, minor).c_str()))
      return {cuda(12, minor), address};
  }
  return {};
}

inline library_spec nvjitlink_spec(int newest_major, int oldest_major) {
  library_spec spec{tool::nvjitlink,
                    {},
                    cat({"Install the CUDA toolkit, conda's libnvjitlink or pip's nvidia-nvjitlink.", name_a_toolkit}),
                    identify_nvjitlink};
  for (int major = newest_major; major >= oldest_major; --major) spec.names.push_back(os::nvjitlink_library(major));
  return spec;
}

inline const found_tool& find_nvjitlink(const toolchain& tools) {
  return find_once(tools, tool::nvjitlink, [&] {
    return find_library(tools, options_of(tools).nvjitlink, nvjitlink_spec(newest_major_tried, 12), {},
                        [&tools](cuda_version version) { return against_driver(driver_to_serve(tools), version); });
  });
}

struct nvjitlink_api {
  using handle = void*;
  enum : int { input_cubin = 1, input_ptx = 2, input_ltoir = 3, input_fatbin = 4 };
  enum : int { unrecognized_option = 1, incompatible_options = 11, unrecognized_arch = 16, unsupported_arch = 17 };

  compiler_function<handle*, std::uint32_t, const char**> create;
  int (*destroy)(handle*);
  compiler_function<handle, int, const void*, std::size_t, const char*> add;
  compiler_function<handle> complete;
  sized_getter<handle, void> cubin;
  sized_getter<handle> ptx;
  sized_getter<handle> error_log;
  sized_getter<handle> info_log;

  static result<nvjitlink_api> open(const found_tool& library) {
    const auto name = [major = major_of(library.version.value_or(cuda_version{}))](std::string_view function) {
      return nvjitlink_symbol(function, major);
    };
    nvjitlink_api api{};
    binder bind(library);
    bind(api.create, name("Create"));
    bind(api.destroy, name("Destroy"));
    bind(api.add, name("AddData"));
    bind(api.complete, name("Complete"));
    bind(api.cubin.size, name("GetLinkedCubinSize"));
    bind(api.cubin.get, name("GetLinkedCubin"));
    bind(api.ptx.size, name("GetLinkedPtxSize"));
    bind(api.ptx.get, name("GetLinkedPtx"));
    bind(api.error_log.size, name("GetErrorLogSize"));
    bind(api.error_log.get, name("GetErrorLog"));
    bind(api.info_log.size, name("GetInfoLogSize"));
    bind(api.info_log.get, name("GetInfoLog"));
    return bind.finish(api);
  }
};

}  // namespace detail

JITWELD_END
