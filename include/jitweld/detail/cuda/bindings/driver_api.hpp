// The driver's calls for devices and contexts, its loaders cuModule* and cuLibrary*, and its launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "jitweld/api/core/arch.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/detail/cuda/bindings/c_api.hpp"

// As cuda.h declares them, so that it can come before this header, after it, or not at all.
struct CUctx_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgreenCtx_st;
struct CUkern_st;
struct CUlib_st;
struct CUlinkState_st;
struct CUmod_st;
struct CUstream_st;
struct CUuserObject_st;

JITWELD_BEGIN
namespace detail {

inline constexpr const char* make_a_context =
    "Make one current (cuDevicePrimaryCtxRetain and cuCtxSetCurrent, or cudaSetDevice)";

struct driver_api {
  enum : int { compute_major = 75, compute_minor = 76 };
  enum : int { invalid_value = 1, no_device = 100, no_binary_for_gpu = 209, unsupported_ptx = 222, not_found = 500 };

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

// CUlaunchAttribute and CUlaunchConfig.
struct launch_attribute {
  enum : int { cooperative = 2, cluster_size = 4, programmatic = 6 };
  int id;
  alignas(8) unsigned value[16];
};

struct launch_request {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  CUstream_st* stream;
  launch_attribute* attributes;
  unsigned attribute_count;
};

// From driver 12.0.
struct driver_launch_api {
  enum : int { most_dynamic_shared = 8, cluster_width = 11, cluster_height, cluster_depth, allows_large_clusters = 14 };
  enum : int { capture_is_active = 1, relaxed_capture = 2 };
  enum : int { capture_unsupported = 900, capture_invalidated = 901, capture_implicit = 906 };
  enum : unsigned { no_destructor_sync = 1, move_reference = 1, non_blocking = 1 };

  int (*launch)(CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream_st*, void**,
                void**);
  int (*launch_with_attributes)(const launch_request*, CUfunc_st*, void**, void**);
  int (*set_attribute)(CUfunc_st*, int, int);
  int (*get_attribute)(int*, int, CUfunc_st*);
  int (*to_device)(unsigned long long, const void*, std::size_t);
  int (*to_host)(void*, unsigned long long, std::size_t);
  int (*to_device_on)(unsigned long long, const void*, std::size_t, CUstream_st*);
  int (*to_host_on)(void*, unsigned long long, std::size_t, CUstream_st*);
  int (*make_stream)(CUstream_st**, unsigned);
  int (*destroy_stream)(CUstream_st*);
  int (*context_id)(CUctx_st*, unsigned long long*);
  int (*synchronise)();
  int (*synchronise_stream)(CUstream_st*);
  int (*is_capturing)(CUstream_st*, int*);
  int (*capture_info)(CUstream_st*, int*, std::uint64_t*, CUgraph_st**, const void***, std::size_t*);
  int (*exchange_capture_mode)(int*);
  int (*make_user_object)(CUuserObject_st**, void*, void (*)(void*), unsigned, unsigned);
  int (*retain_user_object)(CUgraph_st*, CUuserObject_st*, unsigned, unsigned);
  int (*release_user_object)(CUuserObject_st*, unsigned);

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(launch, "cuLaunchKernel");
    bind(launch_with_attributes, "cuLaunchKernelEx");
    bind(set_attribute, "cuFuncSetAttribute");
    bind(get_attribute, "cuFuncGetAttribute");
    bind(to_device, "cuMemcpyHtoD_v2");
    bind(to_host, "cuMemcpyDtoH_v2");
    bind(to_device_on, "cuMemcpyHtoDAsync_v2");
    bind(to_host_on, "cuMemcpyDtoHAsync_v2");
    bind(make_stream, "cuStreamCreate");
    bind(destroy_stream, "cuStreamDestroy_v2");
    bind(context_id, "cuCtxGetId");
    bind(synchronise, "cuCtxSynchronize");
    bind(synchronise_stream, "cuStreamSynchronize");
    bind(is_capturing, "cuStreamIsCapturing");
    bind(capture_info, "cuStreamGetCaptureInfo_v2");
    bind(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
    bind(make_user_object, "cuUserObjectCreate");
    bind(retain_user_object, "cuGraphRetainUserObject");
    bind(release_user_object, "cuUserObjectRelease");
  }
};

// From driver 12.5.
struct driver_green_api {
  int (*contexts_of)(CUstream_st*, CUctx_st**, CUgreenCtx_st**);

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(contexts_of, "cuStreamGetCtx_v2");
  }

  // Null unless the stream is of a green context.
  CUctx_st* primary_under(CUstream_st* stream) const {
    CUctx_st* primary = nullptr;
    CUgreenCtx_st* partition = nullptr;
    return contexts_of(stream, &primary, &partition) == 0 && partition != nullptr ? primary : nullptr;
  }
};

// Makes a context current for a scope, unless it is already.
class context_scope {
 public:
  context_scope(const driver_api& driver, CUctx_st* context)
      : driver_(driver), is_pushed_(driver.context() != context && driver.push_context(context) == 0) {}
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() {
    CUctx_st* popped = nullptr;
    if (is_pushed_) driver_.pop_context(&popped);
  }

 private:
  const driver_api& driver_;
  bool is_pushed_;
};

// In the global capture mode, a call that loads, copies or waits would invalidate a capture on any thread and in any
// context. In this scope only a true conflict does.
class relaxed_capture_scope {
 public:
  explicit relaxed_capture_scope(const result<driver_launch_api>& api)
      : exchange_(api ? api->exchange_capture_mode : nullptr) {
    if (exchange_ != nullptr) exchange_(&mode_);
  }
  relaxed_capture_scope(const relaxed_capture_scope&) = delete;
  relaxed_capture_scope& operator=(const relaxed_capture_scope&) = delete;
  ~relaxed_capture_scope() {
    if (exchange_ != nullptr) exchange_(&mode_);
  }

 private:
  int (*exchange_)(int*);
  int mode_ = driver_launch_api::relaxed_capture;
};

// From driver 12.0.
struct driver_library_api {
  compiler_function<CUlib_st**, const void*, int*, void**, unsigned, int*, void**, unsigned> load;
  int (*unload)(CUlib_st*);
  compiler_function<CUkern_st**, CUlib_st*, const char*> kernel;
  compiler_function<CUmod_st**, CUlib_st*> in_context;

  template <class Binder>
  void bind_with(Binder& bind) {
    bind(load, "cuLibraryLoadData");
    bind(unload, "cuLibraryUnload");
    bind(kernel, "cuLibraryGetKernel");
    bind(in_context, "cuLibraryGetModule");
  }
};

}  // namespace detail

JITWELD_END
