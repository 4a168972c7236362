// How a kernel is to be launched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "jitweld/detail/cuda/bindings/driver_api.hpp"

JITWELD_BEGIN

// Of a grid, a block or a cluster: up to three integers of any type, or a dim3.
struct dimensions {
  template <class X = int, class Y = int, class Z = int,
            std::enable_if_t<std::is_integral_v<X> && std::is_integral_v<Y> && std::is_integral_v<Z>, int> = 0>
  constexpr dimensions(X width = 1, Y height = 1, Z depth = 1)
      : x(static_cast<std::uint64_t>(width)),
        y(static_cast<std::uint64_t>(height)),
        z(static_cast<std::uint64_t>(depth)) {}
  template <class Dim3, class = decltype(Dim3::z)>
  constexpr dimensions(const Dim3& size) : dimensions(size.x, size.y, size.z) {}

  std::uint64_t x;
  std::uint64_t y;
  std::uint64_t z;
};

// Borrows an array of CUlaunchAttribute or cudaLaunchAttribute.
struct launch_attributes {
  constexpr launch_attributes() = default;
  template <class Attribute>
  constexpr launch_attributes(const Attribute* attributes, std::size_t number) : first(attributes), count(number) {
    static_assert(sizeof(Attribute) == sizeof(detail::launch_attribute),
                  "jitweld: give an array of CUlaunchAttribute or cudaLaunchAttribute.");
  }

  const void* first = nullptr;
  std::size_t count = 0;
};

struct launch_config {
  dimensions grid;  // in blocks
  dimensions block;
  std::size_t shared_bytes = 0;                      // dynamic; above 48 KB the kernel is opted in
  CUstream_st* stream = nullptr;                     // a CUstream or a cudaStream_t; null is the legacy default stream
  std::optional<dimensions> cluster = std::nullopt;  // in blocks
  bool cooperative = false;
  // The kernel may start before the one ahead of it in the stream has ended. It must call
  // cudaGridDependencySynchronize() before it reads that one's results.
  bool programmatic = false;
  launch_attributes attributes = {};  // passed on to the driver
};

// Arguments that are known only at run time: the address of each, as cuLaunchKernel takes them.
struct argument_array {
  const void* const* pointers = nullptr;
  std::size_t count = 0;
};

JITWELD_END
