// Our declarations of the vendor's functions and constants, against the real headers. cuda.h comes after ours here.
#include "jitweld/detail/cuda/bindings/driver_api.hpp"
#include "jitweld/detail/cuda/search/driver_link_api.hpp"
#include "jitweld/detail/cuda/search/nvfatbin.hpp"
#include "jitweld/detail/cuda/search/nvrtc.hpp"
#include "tests/support/expect.hpp"

// clang-format off
#include <cuda.h>
#include <nvFatbin.h>
#include <nvJitLink.h>
#include <nvrtc.h>
// clang-format on

namespace test::abi_abi_test {

using namespace jw::detail;

// What the calling convention sees of a type: an enum is an int, and a handle is a pointer.
template <class T>
struct as_passed {
  using type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <class T>
struct as_passed<T*> {
  using plain = std::remove_cv_t<T>;
  using type = std::conditional_t<std::is_class_v<plain>, void, typename as_passed<plain>::type>*;
};
template <class Result, class... Arguments>
struct as_passed<Result (*)(Arguments...)> {
  using type = typename as_passed<Result>::type(typename as_passed<Arguments>::type...);
};
template <class... Arguments>
struct as_passed<compiler_function<Arguments...>> : as_passed<int (*)(Arguments...)> {};

#define SAME(ours, theirs) CHECK(std::is_same_v<as_passed<decltype(ours)>::type, as_passed<decltype(&(theirs))>::type>)
#define EQUAL(ours, theirs) CHECK(static_cast<long>(ours) == static_cast<long>(theirs))

TEST_CASE("the comparison tells signatures apart") {
  CHECK(!std::is_same_v<as_passed<int (*)(int*)>::type, as_passed<int (*)(long*)>::type>);
  CHECK(!std::is_same_v<as_passed<decltype(driver_api::init)>::type, as_passed<decltype(&cuDeviceGet)>::type>);
}

TEST_CASE("the driver's declarations") {
  SAME(driver_api::init, cuInit);
  SAME(driver_api::error_name, cuGetErrorName);
  SAME(driver_api::device_count, cuDeviceGetCount);
  SAME(driver_api::device, cuDeviceGet);
  SAME(driver_api::device_name, cuDeviceGetName);
  SAME(driver_api::device_attribute, cuDeviceGetAttribute);
  SAME(driver_api::current_context, cuCtxGetCurrent);
  SAME(driver_api::context_device, cuCtxGetDevice);
  SAME(driver_api::push_context, cuCtxPushCurrent_v2);
  SAME(driver_api::pop_context, cuCtxPopCurrent_v2);
  SAME(driver_link_api::create, cuLinkCreate_v2);
  SAME(driver_link_api::add, cuLinkAddData_v2);
  SAME(driver_link_api::complete, cuLinkComplete);
  SAME(driver_link_api::destroy, cuLinkDestroy);
  SAME(driver_module_api::load, cuModuleLoadData);
  SAME(driver_module_api::unload, cuModuleUnload);
  SAME(driver_module_api::function, cuModuleGetFunction);
  SAME(driver_module_api::global, cuModuleGetGlobal_v2);
  SAME(driver_library_api::load, cuLibraryLoadData);
  SAME(driver_library_api::unload, cuLibraryUnload);
  SAME(driver_library_api::kernel, cuLibraryGetKernel);
  SAME(driver_library_api::in_context, cuLibraryGetModule);
  SAME(driver_green_api::contexts_of, cuStreamGetCtx_v2);
  CHECK(std::is_same_v<CUfunction, CUfunc_st*>);
  CHECK(std::is_same_v<CUkernel, CUkern_st*>);
  CHECK(std::is_same_v<CUmodule, CUmod_st*>);
  CHECK(std::is_same_v<CUlibrary, CUlib_st*>);
}

TEST_CASE("the driver's launches") {
  using api = driver_launch_api;
  SAME(api::launch, cuLaunchKernel);
  SAME(api::launch_with_attributes, cuLaunchKernelEx);
  SAME(api::set_attribute, cuFuncSetAttribute);
  SAME(api::to_device, cuMemcpyHtoD_v2);
  SAME(api::to_host, cuMemcpyDtoH_v2);
  SAME(api::get_attribute, cuFuncGetAttribute);
  SAME(api::to_device_on, cuMemcpyHtoDAsync_v2);
  SAME(api::to_host_on, cuMemcpyDtoHAsync_v2);
  SAME(api::make_stream, cuStreamCreate);
  SAME(api::destroy_stream, cuStreamDestroy_v2);
  SAME(api::release_user_object, cuUserObjectRelease);
  SAME(api::context_id, cuCtxGetId);
  SAME(api::synchronise, cuCtxSynchronize);
  SAME(api::synchronise_stream, cuStreamSynchronize);
  SAME(api::is_capturing, cuStreamIsCapturing);
  SAME(api::exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  SAME(api::make_user_object, cuUserObjectCreate);
  SAME(api::retain_user_object, cuGraphRetainUserObject);
  EQUAL(sizeof(launch_attribute), sizeof(CUlaunchAttribute));
  EQUAL(offsetof(launch_attribute, value), offsetof(CUlaunchAttribute, value));
  EQUAL(sizeof(launch_request), sizeof(CUlaunchConfig));
  EQUAL(offsetof(launch_request, stream), offsetof(CUlaunchConfig, hStream));
  EQUAL(offsetof(launch_request, attribute_count), offsetof(CUlaunchConfig, numAttrs));
  EQUAL(launch_attribute::cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
  EQUAL(launch_attribute::cluster_size, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
  EQUAL(launch_attribute::programmatic, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  EQUAL(api::cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  EQUAL(api::cluster_height, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  EQUAL(api::cluster_depth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  EQUAL(api::non_blocking, CU_STREAM_NON_BLOCKING);
  EQUAL(api::most_dynamic_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EQUAL(api::allows_large_clusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  EQUAL(api::capture_is_active, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EQUAL(api::relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED);
  EQUAL(api::capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  EQUAL(api::capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  EQUAL(api::capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  EQUAL(api::no_destructor_sync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  EQUAL(api::move_reference, CU_GRAPH_USER_OBJECT_MOVE);
}

TEST_CASE("nvFatbin's declarations") {
  SAME(nvfatbin_api::create, nvFatbinCreate);
  SAME(nvfatbin_api::destroy, nvFatbinDestroy);
  SAME(nvfatbin_api::add_cubin, nvFatbinAddCubin);
  SAME(nvfatbin_api::add_ptx, nvFatbinAddPTX);
  SAME(nvfatbin_api::content.size, nvFatbinSize);
  SAME(nvfatbin_api::content.get, nvFatbinGet);
  SAME(nvfatbin_api::error_text, nvFatbinGetErrorString);
}

TEST_CASE("the driver's constants") {
  EQUAL(driver_api::compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EQUAL(driver_api::compute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EQUAL(driver_api::no_device, CUDA_ERROR_NO_DEVICE);
  EQUAL(driver_api::no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
  EQUAL(driver_api::unsupported_ptx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  EQUAL(driver_api::not_found, CUDA_ERROR_NOT_FOUND);
  EQUAL(driver_link_api::input_cubin, CU_JIT_INPUT_CUBIN);
  EQUAL(driver_link_api::input_ptx, CU_JIT_INPUT_PTX);
  EQUAL(driver_link_api::input_fatbin, CU_JIT_INPUT_FATBINARY);
  EQUAL(driver_link_api::max_registers, CU_JIT_MAX_REGISTERS);
  EQUAL(driver_link_api::info_log, CU_JIT_INFO_LOG_BUFFER);
  EQUAL(driver_link_api::info_log_size, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
  EQUAL(driver_link_api::error_log, CU_JIT_ERROR_LOG_BUFFER);
  EQUAL(driver_link_api::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EQUAL(driver_link_api::optimization_level, CU_JIT_OPTIMIZATION_LEVEL);
  EQUAL(driver_link_api::target, CU_JIT_TARGET);
  EQUAL(driver_link_api::debug_info, CU_JIT_GENERATE_DEBUG_INFO);
  EQUAL(driver_link_api::verbose, CU_JIT_LOG_VERBOSE);
  EQUAL(driver_link_api::line_info, CU_JIT_GENERATE_LINE_INFO);
  EQUAL(driver_link_api::target_a + 90, CU_TARGET_COMPUTE_90A);
  EQUAL(driver_link_api::target_f + 100, CU_TARGET_COMPUTE_100F);
}

TEST_CASE("nvJitLink's declarations and constants") {
  SAME(nvjitlink_api::create, nvJitLinkCreate);
  SAME(nvjitlink_api::destroy, nvJitLinkDestroy);
  SAME(nvjitlink_api::add, nvJitLinkAddData);
  SAME(nvjitlink_api::complete, nvJitLinkComplete);
  SAME(nvjitlink_api::cubin.size, nvJitLinkGetLinkedCubinSize);
  SAME(nvjitlink_api::cubin.get, nvJitLinkGetLinkedCubin);
  SAME(nvjitlink_api::ptx.size, nvJitLinkGetLinkedPtxSize);
  SAME(nvjitlink_api::ptx.get, nvJitLinkGetLinkedPtx);
  SAME(nvjitlink_api::error_log.size, nvJitLinkGetErrorLogSize);
  SAME(nvjitlink_api::error_log.get, nvJitLinkGetErrorLog);
  SAME(nvjitlink_api::info_log.size, nvJitLinkGetInfoLogSize);
  SAME(nvjitlink_api::info_log.get, nvJitLinkGetInfoLog);
  EQUAL(nvjitlink_api::input_cubin, NVJITLINK_INPUT_CUBIN);
  EQUAL(nvjitlink_api::input_ptx, NVJITLINK_INPUT_PTX);
  EQUAL(nvjitlink_api::input_ltoir, NVJITLINK_INPUT_LTOIR);
  EQUAL(nvjitlink_api::input_fatbin, NVJITLINK_INPUT_FATBIN);
  EQUAL(nvjitlink_api::unrecognized_option, NVJITLINK_ERROR_UNRECOGNIZED_OPTION);
  EQUAL(nvjitlink_api::incompatible_options, NVJITLINK_ERROR_INCOMPATIBLE_OPTIONS);
  EQUAL(nvjitlink_api::unrecognized_arch, NVJITLINK_ERROR_UNRECOGNIZED_ARCH);
  EQUAL(nvjitlink_api::unsupported_arch, NVJITLINK_ERROR_UNSUPPORTED_ARCH);
}

TEST_CASE("NVRTC's declarations and constants") {
  SAME(nvrtc_api::create, nvrtcCreateProgram);
  SAME(nvrtc_api::destroy, nvrtcDestroyProgram);
  SAME(nvrtc_api::add_name, nvrtcAddNameExpression);
  SAME(nvrtc_api::compile, nvrtcCompileProgram);
  SAME(nvrtc_api::lowered_name, nvrtcGetLoweredName);
  SAME(nvrtc_api::log.size, nvrtcGetProgramLogSize);
  SAME(nvrtc_api::log.get, nvrtcGetProgramLog);
  SAME(nvrtc_api::code.size, nvrtcGetLTOIRSize);
  SAME(nvrtc_api::code.get, nvrtcGetPTX);
  SAME(nvrtc_api::code.get, nvrtcGetCUBIN);
  SAME(nvrtc_api::code.get, nvrtcGetLTOIR);
  EQUAL(nvrtc_api::invalid_option, NVRTC_ERROR_INVALID_OPTION);
}

}  // namespace test::abi_abi_test
