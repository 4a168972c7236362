// Launching a kernel, with its arguments checked against its code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "jitweld/run/launch_config.hpp"
#include "jitweld/run/shared_module.hpp"

JITWELD_BEGIN

namespace detail {

inline std::string launched_text(const kernel_state& kernel) {
  return cat({"the kernel '", kernel.module->symbols->kernels->source_name(kernel.index), "'"});
}

inline result<void> check_arguments(const kernel_state& kernel, argument_array arguments) {
  const std::size_t wanted = kernel.module->symbols->parameters[kernel.index].size();
  if (arguments.count != wanted) {
    return fail(error_kind::prototype_mismatch,
                {launched_text(kernel), " takes ", wanted, " arguments, and the launch gives ", arguments.count,
                 ". Give one for each parameter."});
  }
  for (std::size_t i = 0; i < wanted; ++i) {
    if (arguments.pointers != nullptr && arguments.pointers[i] != nullptr) continue;
    return fail(error_kind::prototype_mismatch, {"the address of argument ", i + 1, " of ", launched_text(kernel),
                                                 " is null. Give the address of each value, also of a pointer."});
  }
  return {};
}

// A wrong count is left to check_arguments().
inline result<void> check_sizes(const kernel_state& kernel, std::initializer_list<std::size_t> sizes) {
  const parameter_sizes& wanted = kernel.module->symbols->parameters[kernel.index];
  if (sizes.size() != wanted.size()) return {};
  const auto [ours, theirs] = std::mismatch(sizes.begin(), sizes.end(), wanted.begin());
  if (ours == sizes.end()) return {};
  return fail(error_kind::prototype_mismatch,
              {"argument ", ours - sizes.begin() + 1, " of ", launched_text(kernel), " must have ", *theirs,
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

// For a size that fits_driver().
inline unsigned narrow(std::uint64_t size) { return static_cast<unsigned>(size); }

// The caller's own, and then those that the other fields ask for.
inline result<std::vector<launch_attribute>> attributes_of(const kernel_state& kernel, const launch_config& config) {
  if (config.attributes.first == nullptr && config.attributes.count != 0)
    return launch_error(kernel, config, 0, "Its attributes have a count and a null address. Give their array.");
  std::vector<launch_attribute> all(config.attributes.count);
  if (!all.empty()) std::memcpy(all.data(), config.attributes.first, all.size() * sizeof(launch_attribute));
  std::string_view repeated;
  const auto add = [&](std::string_view field, const launch_attribute& attribute) {
    if (any_of(all, [&](const launch_attribute& other) { return other.id == attribute.id; })) repeated = field;
    all.push_back(attribute);
  };
  if (config.cooperative) add("cooperative", {launch_attribute::cooperative, {1}});
  if (config.programmatic) add("programmatic", {launch_attribute::programmatic, {1}});
  if (const auto& cluster = config.cluster)
    add("cluster", {launch_attribute::cluster_size, {narrow(cluster->x), narrow(cluster->y), narrow(cluster->z)}});
  if (repeated.empty()) return all;
  return launch_error(kernel, config, 0, cat({"The field ", repeated, " is also among its attributes. Give it once."}));
}

// The limit only rises, whether the host has set it or another launch.
inline int allow_shared_memory(const kernel_state& kernel, std::size_t dynamic) {
  constexpr int allowed_by_default = 48 << 10;
  const module_state& module = *kernel.module;
  kernel_slot& slot = (*module.slots)[kernel.index];
  if (dynamic <= slot.allowed_shared_bytes) return 0;
  const std::lock_guard<std::mutex> lock(slot.allowing);
  if (dynamic <= slot.allowed_shared_bytes) return 0;
  // Only the driver knows what the host has set, and the static shared memory of a PTX image.
  int limit = allowed_by_default - static_cast<int>(module.image.kernels()[kernel.index].shared_bytes);
  module.launcher->get_attribute(&limit, driver_launch_api::most_dynamic_shared, kernel.function);
  const int wanted = static_cast<int>(dynamic);
  const int status =
      wanted <= limit ? 0
                      : module.launcher->set_attribute(kernel.function, driver_launch_api::most_dynamic_shared, wanted);
  if (status == 0) slot.allowed_shared_bytes = dynamic;
  return status;
}

// More than eight blocks need an opt-in, whether the launch asks for them or the kernel's __cluster_dims__.
inline void allow_cluster(const kernel_state& kernel, const std::vector<launch_attribute>& attributes) {
  constexpr std::uint64_t portable_blocks = 8;
  const driver_launch_api& api = *kernel.module->launcher;
  std::atomic<bool>& knows_own_cluster = (*kernel.module->slots)[kernel.index].knows_own_cluster;
  const auto allow = [&](std::uint64_t blocks) {
    if (blocks > portable_blocks) api.set_attribute(kernel.function, driver_launch_api::allows_large_clusters, 1);
  };
  for (const launch_attribute& attribute : attributes) {
    if (attribute.id == launch_attribute::cluster_size)
      allow(std::uint64_t{attribute.value[0]} * attribute.value[1] * attribute.value[2]);
  }
  if (knows_own_cluster) return;
  std::uint64_t blocks = 1;
  for (const int axis :
       {driver_launch_api::cluster_width, driver_launch_api::cluster_height, driver_launch_api::cluster_depth}) {
    int size = 0;
    api.get_attribute(&size, axis, kernel.function);
    blocks *= static_cast<std::uint64_t>(size);
  }
  allow(blocks);
  knows_own_cluster = true;
}

// A graph may be launched long after, so it becomes an owner of a shared module.
inline int retain_if_captured(const kernel_state& kernel, CUstream_st* stream) {
  if (stream == nullptr || kernel.module.use_count() == 0) return 0;
  const driver_launch_api& api = *kernel.module->launcher;
  int capture = 0;
  if (api.is_capturing(stream, &capture) != 0 || capture != driver_launch_api::capture_is_active) return 0;
  CUgraph_st* graph = nullptr;
  const int status = api.capture_info(stream, &capture, nullptr, &graph, nullptr, nullptr);
  return status != 0 ? status : give_to_graph(*kernel.module, graph);
}

inline int call_launch(const kernel_state& kernel, const launch_config& config,
                       std::vector<launch_attribute>& attributes, argument_array arguments) {
  const driver_launch_api& api = *kernel.module->launcher;
  const dimensions& grid = config.grid;
  const dimensions& block = config.block;
  void** const addresses = const_cast<void**>(arguments.pointers);  // the driver only reads them
  if (attributes.empty()) {
    return api.launch(kernel.function, narrow(grid.x), narrow(grid.y), narrow(grid.z), narrow(block.x), narrow(block.y),
                      narrow(block.z), narrow(config.shared_bytes), config.stream, addresses, nullptr);
  }
  const launch_request request{{narrow(grid.x), narrow(grid.y), narrow(grid.z)},
                               {narrow(block.x), narrow(block.y), narrow(block.z)},
                               narrow(config.shared_bytes),
                               config.stream,
                               attributes.data(),
                               narrow(attributes.size())};
  return api.launch_with_attributes(&request, kernel.function, addresses, nullptr);
}

}  // namespace detail

// Queues the kernel and does not wait for it. It runs in its module's context, or in the current one if that is a green
// context which shares the module. Only the count of these arguments can be checked.
inline result<void> launch(const loaded_kernel& kernel, const launch_config& config, argument_array arguments) {
  const detail::kernel_state& state = detail::access::state(kernel);
  const detail::module_state& module = *state.module;
  if (auto checked = detail::check_arguments(state, arguments); !checked) return checked;
  if (!module.launcher) return module.launcher.error();
  if (!detail::fits_driver(config.grid) || !detail::fits_driver(config.block) ||
      !detail::fits_driver(config.cluster.value_or(1)) || config.shared_bytes > INT32_MAX) {
    return detail::launch_error(state, config, 0,
                                "Give each dimension from 1 to 2147483647, and launch nothing for no work.");
  }
  result<std::vector<detail::launch_attribute>> attributes = detail::attributes_of(state, config);
  if (!attributes) return attributes.error();

  const detail::module_scope in_context(module);
  if (in_context.was_reset()) return detail::reset_error(module.image);
  if (const int status = detail::allow_shared_memory(state, config.shared_bytes); status != 0) {
    return detail::launch_error(state, config, status,
                                "Ask for less shared memory: the device does not have that much for a block.");
  }
  detail::allow_cluster(state, *attributes);
  int status = detail::retain_if_captured(state, config.stream);
  if (status == 0) status = detail::call_launch(state, config, *attributes, arguments);
  if (status == 0) return {};
  return detail::launch_error(state, config, status,
                              "Check these and any attributes against the kernel's launch bounds and the device's "
                              "limits, that the stream is of the module's context, and that no earlier kernel has "
                              "failed.");
}

// The same, with the size of each argument checked too. Their types are not in the code, and cannot be checked.
template <class... Arguments>
result<void> launch(const loaded_kernel& kernel, const launch_config& config, Arguments... arguments) {
  static_assert((detail::is_copied_as_bytes<Arguments> && ...),
                "jitweld: the arguments of a kernel are copied as bytes. Give types with no destructor and no virtual "
                "function.");
  static_assert(!(std::is_same_v<Arguments, argument_array> || ...),
                "jitweld: an argument_array holds all the arguments of a kernel. Give it alone.");
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  if (auto checked = detail::check_sizes(detail::access::state(kernel), {sizeof(Arguments)...}); !checked)
    return checked;
  const void* const addresses[] = {static_cast<const void*>(std::addressof(arguments))..., nullptr};
  return launch(kernel, config, argument_array{addresses, sizeof...(Arguments)});
}

JITWELD_END
