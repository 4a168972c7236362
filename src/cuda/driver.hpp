// The real driver, and the types of the calls that the proxy stands in for. They have the layout of those in cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <jitweld/detail/cuda/bindings/driver_api.hpp>
#include <optional>
#include <vector>

namespace proxy {

namespace jw = jitweld;

enum class status : int { success = 0, not_found = 500 };

enum class jit_option : int {
  max_registers = 0,
  wall_time = 2,
  info_log = 3,
  info_log_size = 4,
  error_log = 5,
  error_log_size = 6,
  optimisation_level = 7,
  target_from_context = 8,
  target = 9,
  fallback_strategy = 10,
  debug_info = 11,
  verbose = 12,
  line_info = 13,
  cache_mode = 14,
  lto = 20,
  position_independent = 30,
  split_compile = 34,
  loader_threads = 35,
};

enum class input_type : int { cubin, ptx, fatbin, object, archive };
enum class library_option : int { binary_is_preserved = 1 };

// Options as the driver takes them: two arrays that the caller owns. Some values are written back.
template <class Name>
struct option_list {
  unsigned count = 0;
  Name* names = nullptr;
  void** values = nullptr;
};
using jit_options = option_list<jit_option>;
using library_options = option_list<library_option>;

// Null if the proxy was loaded without the launcher's folder.
void* driver_handle() noexcept;
// Null if the driver has no such function.
void* driver_function(const char* name) noexcept;

// The arguments must have the types of the function's parameters.
template <class... Arguments>
status call_driver(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<status (*)(Arguments...)>(driver_function(name));
  return function == nullptr ? status::not_found : function(arguments...);
}

// None of these initialises the driver. They give nothing where the program has not.
std::optional<jw::cuda_version> driver_release();
std::optional<jw::arch> device_of_context();
std::vector<jw::arch> kinds_of_device();

}  // namespace proxy
