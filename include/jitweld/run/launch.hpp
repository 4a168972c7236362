// Launching a kernel, with its arguments checked against its code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "jitweld/run/shared_module.hpp"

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

struct launch_config {
  dimensions grid;  // in blocks
  dimensions block;
  std::size_t shared_bytes = 0;                      // dynamic; above 48 KB the kernel is opted in
  CUstream_st* stream = nullptr;                     // a CUstream or a cudaStream_t; null is the legacy default stream
  std::optional<dimensions> cluster = std::nullopt;  // in blocks
  bool cooperative = false;
};

namespace detail {

inline std::string launched_text(const kernel_state& kernel) {
  return cat({"the kernel '", kernel.module->symbols->kernels->source_name(kernel.index), "'"});
}

inline error argument_error(const kernel_state& kernel, std::initializer_list<std::size_t> given) {
  const parameter_sizes& wanted = kernel.module->symbols->parameters[kernel.index];
  if (given.size() != wanted.size()) {
    return fail(error_kind::prototype_mismatch,
                {launched_text(kernel), " takes ", wanted.size(), " arguments, and the launch gives ", given.size(),
                 ". Give one for each parameter."});
  }
  const auto [ours, theirs] = std::mismatch(given.begin(), given.end(), wanted.begin());
  return fail(error_kind::prototype_mismatch,
              {"argument ", ours - given.begin() + 1, " of ", launched_text(kernel), " must have ", *theirs,
               " bytes, and the launch gives ", *ours, ". Convert it to the parameter's type."});
}

inline error launch_error(const kernel_state& kernel, const launch_config& config, int status,
                          std::string_view remedy) {
  const auto text = [](const dimensions& size) { return cat({size.x, " x ", size.y, " x ", size.z}); };
  return {error_kind::launch_failed,
          cat({launched_text(kernel), " was not launched with ", text(config.grid), " blocks of ", text(config.block),
               " threads", config.cluster ? ", clusters of " + text(*config.cluster) : "", " and ", config.shared_bytes,
               " bytes of dynamic shared memory", status == 0 ? "" : ": " + kernel.module->driver.status_text(status),
               ". ", remedy}),
          status};
}

inline bool fits_driver(const dimensions& size) {
  return std::min({size.x, size.y, size.z}) >= 1 && std::max({size.x, size.y, size.z}) <= INT32_MAX;
}

// The limit only rises, so that no launch lowers it under another.
inline int allow_shared_memory(const kernel_state& kernel, std::size_t dynamic) {
  constexpr std::size_t allowed_by_default = 48 << 10;
  const module_state& module = *kernel.module;
  kernel_slot& slot = (*module.slots)[kernel.index];
  if (dynamic <= slot.allowed_shared_bytes ||
      dynamic + module.image.kernels()[kernel.index].shared_bytes <= allowed_by_default)
    return 0;
  const std::lock_guard<std::mutex> lock(slot.allowing);
  if (dynamic <= slot.allowed_shared_bytes) return 0;
  const int status = module.launcher->set_attribute(kernel.function, driver_launch_api::most_dynamic_shared,
                                                    static_cast<int>(dynamic));
  if (status == 0) slot.allowed_shared_bytes = dynamic;
  return status;
}

// A graph may be launched long after, so it becomes an owner of a shared module.
inline int retain_if_captured(const kernel_state& kernel, CUstream_st* stream) {
  if (stream == nullptr || kernel.module.use_count() == 0) return 0;
  const driver_launch_api& api = *kernel.module->launcher;
  int capture = 0;
  if (api.is_capturing(stream, &capture) != 0 || capture != driver_launch_api::capture_is_active) return 0;
  CUgraph_st* graph = nullptr;
  if (const int status = api.capture_info(stream, &capture, nullptr, &graph, nullptr, nullptr); status != 0)
    return status;
  using owner = std::shared_ptr<const module_state>;
  const auto release = [](void* held) {
    retired_modules::of_process().release_later(std::move(*std::unique_ptr<owner>(static_cast<owner*>(held))));
  };
  auto held = std::make_unique<owner>(kernel.module);
  CUuserObject_st* object = nullptr;
  if (const int status = api.make_user_object(&object, held.get(), release, 1, driver_launch_api::no_destructor_sync);
      status != 0)
    return status;
  static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): the user object owns it
  return api.retain_user_object(graph, object, 1, driver_launch_api::move_reference);
}

inline int call_launch(const kernel_state& kernel, const launch_config& config, void** arguments) {
  const driver_launch_api& api = *kernel.module->launcher;
  const auto narrow = [](std::uint64_t size) { return static_cast<unsigned>(size); };
  const auto& [grid, block, shared_bytes, stream, cluster, cooperative] = config;
  if (!cluster && !cooperative) {
    return api.launch(kernel.function, narrow(grid.x), narrow(grid.y), narrow(grid.z), narrow(block.x), narrow(block.y),
                      narrow(block.z), narrow(shared_bytes), stream, arguments, nullptr);
  }
  launch_attribute attributes[2] = {};
  launch_request request{{narrow(grid.x), narrow(grid.y), narrow(grid.z)},
                         {narrow(block.x), narrow(block.y), narrow(block.z)},
                         narrow(shared_bytes),
                         stream,
                         attributes,
                         0};
  if (cooperative) attributes[request.attribute_count++] = {launch_attribute::cooperative, {1}};
  if (cluster) {
    constexpr std::uint64_t portable_blocks = 8;
    attributes[request.attribute_count++] = {launch_attribute::cluster_size,
                                             {narrow(cluster->x), narrow(cluster->y), narrow(cluster->z)}};
    if (cluster->x * cluster->y * cluster->z > portable_blocks)
      api.set_attribute(kernel.function, driver_launch_api::allows_large_clusters, 1);
  }
  return api.launch_with_attributes(&request, kernel.function, arguments, nullptr);
}

inline result<void> launch(const kernel_state& kernel, const launch_config& config,
                           std::initializer_list<std::size_t> sizes, void** arguments) {
  const module_state& module = *kernel.module;
  const parameter_sizes& wanted = module.symbols->parameters[kernel.index];
  if (!std::equal(sizes.begin(), sizes.end(), wanted.begin(), wanted.end())) return argument_error(kernel, sizes);
  if (!module.launcher) return module.launcher.error();
  if (!fits_driver(config.grid) || !fits_driver(config.block) || !fits_driver(config.cluster.value_or(1)) ||
      config.shared_bytes > INT32_MAX)
    return launch_error(kernel, config, 0, "Give each dimension from 1 to 2147483647, and launch nothing for no work.");
  const context_scope in_context(module.driver, module.context);
  if (const int status = allow_shared_memory(kernel, config.shared_bytes); status != 0)
    return launch_error(kernel, config, status,
                        "Ask for less shared memory: the device does not have that much for a block.");
  int status = retain_if_captured(kernel, config.stream);
  if (status == 0) status = call_launch(kernel, config, arguments);
  if (status == 0) return {};
  return launch_error(kernel, config, status,
                      "Check these against the kernel's launch bounds and the device's limits, that the stream is of "
                      "the module's context, and that no earlier kernel has failed.");
}

}  // namespace detail

// Queues the kernel, in its module's context, and does not wait for it. The arguments must have the count and the
// sizes of the kernel's parameters; their types are not in the code, and cannot be checked.
template <class... Arguments>
result<void> launch(const loaded_kernel& kernel, const launch_config& config, Arguments... arguments) {
  static_assert((std::is_trivially_copyable_v<Arguments> && ...),
                "jitweld: the arguments of a kernel are copied as bytes. Give trivially copyable types.");
  void* addresses[] = {static_cast<void*>(&arguments)..., nullptr};
  return detail::launch(detail::access::state(kernel), config, {sizeof(Arguments)...},
                        addresses);  // NOLINT(bugprone-sizeof-expression)
}

JITWELD_END
