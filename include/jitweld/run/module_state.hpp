// What a loaded module holds, and finding its kernels and variables by name.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/symbol.hpp"
#include "jitweld/api/linked_image.hpp"
#include "jitweld/detail/code/symbols/symbol_names.hpp"
#include "jitweld/run/module_context.hpp"

JITWELD_BEGIN

struct device_global {
  unsigned long long address = 0;  // a CUdeviceptr
  std::size_t size = 0;
};

namespace detail {

// The kernels are in the order of linked_image::kernels().
struct image_symbols {
  std::unique_ptr<const symbol_names> kernels;
  std::unique_ptr<const symbol_names> variables;
  std::vector<parameter_sizes> parameters;  // for each kernel
};

// What was asked of the driver for one kernel.
struct kernel_slot {
  std::atomic<CUfunc_st*> function{nullptr};
  std::atomic<std::size_t> allowed_shared_bytes{0};  // dynamic
  std::mutex allowing;
  std::atomic<bool> knows_own_cluster{false};
};

struct module_state : module_context {
  linked_image image;
  driver_module_api api;
  std::shared_ptr<const image_symbols> symbols;
  CUmod_st* handle = nullptr;
  bool owns_handle = true;  // false for the module of a library
  std::size_t hooks_run = 0;
  bool runs_hooks = false;  // then only the hooks have the module
  std::shared_ptr<std::vector<kernel_slot>> slots = nullptr;
  std::weak_ptr<const loaded_module> for_graphs = {};  // set if it is shared
};

struct kernel_state {
  std::shared_ptr<const module_state> module;  // it owns nothing if the module is not shared
  std::uint32_t index = 0;
  CUfunc_st* function = nullptr;
};

inline error no_context_error(const linked_image& image) {
  return fail(error_kind::no_context,
              {image_text(image), " needs a CUDA context, and none is current on this thread. ", make_a_context, "."});
}

inline error reset_error(const linked_image& image) {
  return fail(error_kind::no_context,
              {"the context of ", image_text(image), " was reset, which has unloaded it. Load it again."});
}

inline error load_error(const linked_image& image, const driver_api& driver, int status) {
  const std::string start =
      cat({image_text(image), " (", image.target(), ") did not load: ", driver.status_text(status), ". "});
  int device = 0;
  if (status == driver_api::no_binary_for_gpu && driver.context_device(&device) == 0) {
    return {error_kind::arch_mismatch,
            cat({start, "The device is ", driver.arch_of(device), "; link for that target."}), status};
  }
  if (status == driver_api::unsupported_ptx) {
    return {error_kind::driver_too_old,
            start + "Its PTX is newer than the driver: link to a cubin, or update the driver.", status};
  }
  return {error_kind::load_failed,
          start + "Check that the driver has the toolkit's major version, and that the device has memory left.",
          status};
}

inline error name_error(const module_state& module, symbol_kind kind, std::string_view name) {
  const bool is_kernel = kind == symbol_kind::kernel;
  const symbol_names& index = is_kernel ? *module.symbols->kernels : *module.symbols->variables;
  const std::string_view what = is_kernel ? "kernel" : "variable";
  const std::string known = index.candidates(name);
  const std::string fault = index.find(name) != nullptr
                                ? cat({" has several ", what, "s named '", name, "'. Give one in full: ", known})
                                : cat({" has no ", what, " '", name, "'. Give its C++ name or its mangled name",
                                       known.empty() ? "" : "; it has: ", known});
  return {is_kernel ? error_kind::unknown_kernel : error_kind::undefined_symbol,
          cat({image_text(module.image), fault, "."}), driver_api::not_found};
}

inline result<std::uint32_t> kernel_index(const module_state& module, std::string_view name) {
  const symbol_names::matches* found = module.symbols->kernels->find(name);
  if (found == nullptr || found->size() != 1) return name_error(module, symbol_kind::kernel, name);
  return found->front();
}

// The symbol to ask the driver for, which also knows the device runtime's kernels.
inline result<std::string> symbol_for(const module_state& module, symbol_kind kind, std::string_view name) {
  const symbol_names& index = kind == symbol_kind::kernel ? *module.symbols->kernels : *module.symbols->variables;
  const symbol_names::matches* found = index.find(name);
  if (found != nullptr && found->size() != 1) return name_error(module, kind, name);
  return found == nullptr ? std::string(name) : index.symbol(found->front());
}

inline error lookup_error(const module_state& module, int status, symbol_kind kind, std::string_view name) {
  return status == driver_api::not_found ? name_error(module, kind, name)
                                         : load_error(module.image, module.driver, status);
}

inline result<CUfunc_st*> find_function(const module_state& module, std::string_view name) {
  const result<std::string> symbol = symbol_for(module, symbol_kind::kernel, name);
  if (!symbol) return symbol.error();
  const module_scope in_context(module);
  if (in_context.was_reset()) return reset_error(module.image);
  const relaxed_capture_scope may_load(module.launcher);
  CUfunc_st* found = nullptr;
  const int status = module.api.function(&found, module.handle, symbol->c_str());
  if (status != 0) return lookup_error(module, status, symbol_kind::kernel, name);
  return found;
}

inline result<device_global> find_global(const module_state& module, std::string_view name) {
  const result<std::string> symbol = symbol_for(module, symbol_kind::global, name);
  if (!symbol) return symbol.error();
  const module_scope in_context(module);
  if (in_context.was_reset()) return reset_error(module.image);
  const relaxed_capture_scope may_load(module.launcher);
  device_global found;
  const int status = module.api.global(&found.address, &found.size, module.handle, symbol->c_str());
  if (status != 0) return lookup_error(module, status, symbol_kind::global, name);
  return found;
}

}  // namespace detail

JITWELD_END
