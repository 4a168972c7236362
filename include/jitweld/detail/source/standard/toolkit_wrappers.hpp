// Wrappers around those of the toolkit's headers that nvcc takes and NVRTC does not.
#pragma once

#include "jitweld/detail/source/standard/header.hpp"

JITWELD_BEGIN
namespace detail {

// These, and the next, also need -default-device.
inline constexpr std::string_view thrust_complex = "thrust/complex.h";
inline constexpr std::string_view thrust_algorithms =
    "thrust/adjacent_difference.h thrust/binary_search.h thrust/copy.h thrust/count.h "
    "thrust/device_ptr.h thrust/equal.h thrust/execution_policy.h thrust/extrema.h thrust/fill.h thrust/find.h "
    "thrust/gather.h thrust/generate.h thrust/inner_product.h thrust/logical.h thrust/merge.h thrust/mismatch.h "
    "thrust/partition.h thrust/random.h thrust/random/linear_congruential_engine.h thrust/random/normal_distribution.h "
    "thrust/random/uniform_int_distribution.h thrust/random/uniform_real_distribution.h thrust/reduce.h "
    "thrust/remove.h thrust/replace.h thrust/reverse.h thrust/scan.h thrust/scatter.h thrust/sequence.h "
    "thrust/set_operations.h thrust/sort.h thrust/swap.h thrust/tabulate.h thrust/transform.h "
    "thrust/transform_reduce.h thrust/transform_scan.h thrust/unique.h";

inline constexpr standard_header toolkit_wrappers[] = {
    // Its functions are the host's, which NVRTC refuses. They follow the definition of CUDAAPI, and return CUresult.
    {"cuda.h", R"(
#define __JITWELD_SPACE_CUDAAPI
#define __JITWELD_SPACE_ __device__
#define __JITWELD_PASTE(name) __JITWELD_SPACE_##name
#define __JITWELD_SPACE(name) __JITWELD_PASTE(name)
#define CUresult __JITWELD_SPACE(CUDAAPI) CUresult
#define cuGetErrorName(...) cuGetErrorName()
#define cuGetErrorString(...) cuGetErrorString()
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1835
#include_next <cuda.h>
#pragma nv_diagnostic pop
#undef CUresult
#undef cuGetErrorName
#undef cuGetErrorString)"},
    // The functions are templates, so that they yield to those of cuda_device_runtime_api.h, or to a user's own.
    {"cuda_runtime.h", R"(
#include_next <cuda_runtime.h>
#include <climits>
#include <__jitweld_math.h>
#if __cplusplus >= 201103L && !defined(cudaGridDependencySynchronize)
template <class = void> __device__ inline void cudaGridDependencySynchronize() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
#endif
#if __cplusplus >= 201103L && !defined(cudaTriggerProgrammaticLaunchCompletion)
template <class = void> __device__ inline void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
#endif)"},
    // libcu++ defines these without asking whether they are.
    {"cuda/std/cmath", R"(
#undef INFINITY
#undef NAN
#include_next <cuda/std/cmath>
#ifndef INFINITY
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#endif)"},
    // NVRTC refuses a function of the host, even if nothing calls it.
    {thrust_complex, R"(
#include <thrust/detail/config.h>
#include <complex>
#include <limits>
#include <sstream>
#include <type_traits>
#undef _CCCL_HOST
#define _CCCL_HOST __device__
#include_next <thrust/complex.h>
#ifndef __JITWELD_IN_THRUST
#undef _CCCL_HOST
#define _CCCL_HOST __host__
#endif)"},
    // Thrust's CUDA system launches kernels from the host. In a thread its algorithms are the sequential ones.
    // Before 13.2, NVRTC refuses how Thrust names a friend in its inline namespace.
    {thrust_algorithms, R"(
#ifdef __JITWELD_IN_THRUST
#include_next <@>
#else
#define __JITWELD_IN_THRUST
#if !defined(THRUST_NAMESPACE_BEGIN) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1302
#define THRUST_DISABLE_ABI_NAMESPACE
#define THRUST_IGNORE_ABI_NAMESPACE_ERROR
#endif
#include <thrust/detail/config.h>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <iterator>
#include <limits>
#include <memory>
#include <type_traits>
#ifndef __JITWELD_FOR_THRUST
#define __JITWELD_FOR_THRUST
namespace std {
struct exception {};
struct runtime_error { __device__ runtime_error(const char*) {} };
struct bad_alloc { __device__ const char* what() const { return ""; } };
struct string {
  __device__ string(const char* = "") {}
  __device__ void operator+=(const string&) {}
  __device__ const char* c_str() const { return ""; }
};
}
#if __has_include(<cuda/__nvtx/nvtx.h>)
#include <cuda/__nvtx/nvtx.h>
#endif
THRUST_NAMESPACE_BEGIN
template <class, class, class, class> class pointer;
THRUST_NAMESPACE_END
template <class... T> struct cuda::std::iterator_traits<thrust::pointer<T...>> {
  using pointer = thrust::pointer<T...>;
  using iterator_category = typename pointer::iterator_category;
  using value_type = typename pointer::value_type;
  using difference_type = typename pointer::difference_type;
  using reference = typename pointer::reference;
};
#endif
#undef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#undef __THRUST_DEVICE_SYSTEM_NAMESPACE
#define __THRUST_DEVICE_SYSTEM_NAMESPACE cpp
#undef _CCCL_HOST
#define _CCCL_HOST __device__
#define throw __trap(),
#include_next <@>
#undef throw
#undef _CCCL_HOST
#define _CCCL_HOST __host__
#undef __JITWELD_IN_THRUST
#endif)",
     false},
};

}  // namespace detail

JITWELD_END
