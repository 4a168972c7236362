// The driver's calls for devices and contexts, and its loaders cuModule* and cuLibrary*.
#pragma once

#include <cstddef>
#include <string>

#include "jitweld/api/arch.hpp"
#include "jitweld/api/result.hpp"
#include "jitweld/detail/toolkit/c_api.hpp"

// As cuda.h declares them, so that it can come before this header, after it, or not at all.
struct CUctx_st;
struct CUfunc_st;
struct CUkern_st;
struct CUlib_st;
struct CUlinkState_st;
struct CUmod_st;

JITWELD_BEGIN
namespace detail {

inline constexpr const char* make_a_context =
    "Make one current (cuDevicePrimaryCtxRetain and cuCtxSetCurrent, or cudaSetDevice)";

struct driver_api {
  enum : int { compute_major = 75, compute_minor = 76 };
  enum : int { no_device = 100, no_binary_for_gpu = 209, unsupported_ptx = 222, not_found = 500 };

  int (*init)(unsigned);
  int (*error_name)(int, const char**);
  int (*device_count)(int*);
  int (*device)(int*, int);
  int (*device_name)(char*, int, int);
  int (*device_attribute)(int*, int, int);
  int (*current_context)(CUctx_st**);
  int (*context_device)(int*);
  int (*push_context)(CUctx_st*);
  int (*pop_context)(CUctx_st**);

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(init, "cuInit");
    bind(error_name, "cuGetErrorName");
    bind(device_count, "cuDeviceGetCount");
    bind(device, "cuDeviceGet");
    bind(device_name, "cuDeviceGetName");
    bind(device_attribute, "cuDeviceGetAttribute");
    bind(current_context, "cuCtxGetCurrent");
    bind(context_device, "cuCtxGetDevice");
    bind(push_context, "cuCtxPushCurrent_v2");
    bind(pop_context, "cuCtxPopCurrent_v2");
  }

  // Null if there is none. It does not initialise the driver.
  CUctx_st* context() const {
    CUctx_st* current = nullptr;
    return current_context(&current) == 0 ? current : nullptr;
  }

  std::string status_text(int status) const {
    const char* name = nullptr;
    return error_name(status, &name) == 0 && name != nullptr ? name : cat({"error ", status});
  }

  arch arch_of(int handle) const {
    int major = 0;
    int minor = 0;
    device_attribute(&major, compute_major, handle);
    device_attribute(&minor, compute_minor, handle);
    return sm(major * 10 + minor);
  }

  // A machine without devices is no failure.
  result<void> start() const {
    const int status = init(0);
    if (status == 0 || status == no_device) return {};
    return error(error_kind::tool_missing,
                 cat({"the driver did not start: ", status_text(status), ". Check the installation with nvidia-smi."}),
                 status);
  }
};

struct driver_module_api {
  compiler_function<CUmod_st**, const void*> load;
  int (*unload)(CUmod_st*);
  int (*function)(CUfunc_st**, CUmod_st*, const char*);
  int (*global)(unsigned long long*, std::size_t*, CUmod_st*, const char*);

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(load, "cuModuleLoadData");
    bind(unload, "cuModuleUnload");
    bind(function, "cuModuleGetFunction");
    bind(global, "cuModuleGetGlobal_v2");
  }
};

// From driver 12.0.
struct driver_library_api {
  compiler_function<CUlib_st**, const void*, int*, void**, unsigned, int*, void**, unsigned> load;
  int (*unload)(CUlib_st*);
  compiler_function<CUkern_st**, CUlib_st*, const char*> kernel;
  compiler_function<CUmod_st**, CUlib_st*> in_context;
  int (*context_id)(CUctx_st*, unsigned long long*);

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(load, "cuLibraryLoadData");
    bind(unload, "cuLibraryUnload");
    bind(kernel, "cuLibraryGetKernel");
    bind(in_context, "cuLibraryGetModule");
    bind(context_id, "cuCtxGetId");
  }
};

}  // namespace detail

JITWELD_END
