// Finding the CUDA driver.
#pragma once

#include "jitweld/detail/cuda/bindings/driver_api.hpp"
#include "jitweld/detail/cuda/search/library_search.hpp"

JITWELD_BEGIN
namespace detail {

// Asking for the version does not initialise the driver.
inline const found_tool& find_driver(const toolchain& tools) {
  return find_once(tools, tool::driver, [&] {
    const auto identify = [](const found_tool& library) -> library_facts {
      void* address = library.symbol("cuDriverGetVersion");
      int version = 0;
      if (address == nullptr || reinterpret_cast<int (*)(int*)>(address)(&version) != 0 || version == 0) return {};
      return {cuda(version / 1000, version % 1000 / 10), address};
    };
    const library_spec spec{tool::driver,
                            {os::driver_library},
                            "Install NVIDIA's GPU driver; in a container, start it with access to the GPU.",
                            identify,
                            false};
    return find_library(tools, options_of(tools).driver, spec, {}, [](cuda_version) { return version_mismatch{}; });
  });
}

// The driver that the toolkit must suit: the one that the probe states, or else the machine's.
inline tool_report driver_to_serve(const toolchain& tools) {
  if (const auto stated = access::state(tools)->stated_driver) return {tool::driver, stated, {}, {}, {}};
  return find_driver(tools);
}

// One of the tables in driver_api.hpp. A passing failure to find the driver is not remembered.
template <class Table = driver_api>
result<Table> open_driver(const toolchain& tools) {
  const toolchain now = if_searched(tools, tool::driver) != nullptr ? tools : current_tools(tools);
  binder bind(find_driver(now));
  Table api{};
  api.bind_with(bind);
  return bind.finish(api);
}

}  // namespace detail

JITWELD_END
