// The headers of C. They add to libcu++ where that can be included, and otherwise give the usual names by themselves.
#pragma once

#include "jitweld/detail/source/standard/header.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr standard_header c_headers[] = {
    // From CUDA 13, libcu++ needs C++17. It always brings an int64_t, so no header includes it unasked where the
    // source has another.
    {"__jitweld.h", R"(
#include <__jitweld_host.h>
#define __JITWELD_DIALECT_FITS (__cplusplus >= (__CUDACC_VER_MAJOR__ >= 13 ? 201703L : 201103L))
#if __JITWELD_DIALECT_FITS && !defined(__JITWELD_OWN_int64_t)
#define __JITWELD_LIBCUDACXX 1
#else
#define __JITWELD_LIBCUDACXX 0
#endif)"},
    // It follows NDEBUG at each #include.
    {"cassert assert.h", R"(
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__, 1))
#endif)",
     false},
    {"cfloat float.h", R"(
#include <__jitweld.h>
#if __JITWELD_LIBCUDACXX
#include <cuda/std/cfloat>
#endif
#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_MIN 1.17549435082228750797e-38F
#define FLT_MAX 3.40282346638528859812e+38F
#define FLT_EPSILON 1.1920928955078125e-7F
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_EPSILON 2.22044604925031308085e-16
#endif)"},
    {"climits limits.h", R"(
#include <__jitweld.h>
#if __JITWELD_DIALECT_FITS && __has_include(<cuda/std/climits>)
#include <cuda/std/climits>
#else
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN ('\xff' > 0 ? 0 : SCHAR_MIN)
#define CHAR_MAX ('\xff' > 0 ? UCHAR_MAX : SCHAR_MAX)
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 0x7fff
#define USHRT_MAX 0xffff
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define UINT_MAX 0xffffffff
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX __JITWELD_LONG_MAX
#define ULONG_MAX (LONG_MAX * 2UL + 1UL)
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffULL
#endif)"},
    {"cstddef stddef.h", R"(
#include <__jitweld.h>
global: size_t ptrdiff_t
#if __JITWELD_LIBCUDACXX
#include <cuda/std/cstddef>
std: nullptr_t byte to_integer
#elif __cplusplus >= 201103L
namespace std { typedef decltype(nullptr) nullptr_t; }
#endif
namespace std { struct __align__(__JITWELD_MAX_ALIGN) max_align_t { char __bytes[__JITWELD_MAX_ALIGN_SIZE]; }; }
#undef offsetof
#define offsetof(type, member) __INTADDR__(&((type*)0)->member))"},
    {"cstdint stdint.h", R"(
#include <__jitweld.h>
#if __JITWELD_DIALECT_FITS
#include <cuda/std/cstdint>
#else
#define __JITWELD_INT8 char
#define __JITWELD_INT16 short
#define __JITWELD_INT32 int
#define __JITWELD_INT64 long long
#define __JITWELD_INT8_MAX 0x7f
#define __JITWELD_INT16_MAX 0x7fff
#define __JITWELD_INT32_MAX 0x7fffffff
#define __JITWELD_INT64_MAX 0x7fffffffffffffffLL
#define __JITWELD_UINT8_MAX 0xff
#define __JITWELD_UINT16_MAX 0xffff
#define __JITWELD_UINT32_MAX 0xffffffffU
#define __JITWELD_UINT64_MAX 0xffffffffffffffffULL
integer: 8 16 32 64
typedef int8_t int_fast8_t;
typedef uint8_t uint_fast8_t;
typedef int64_t int_fast64_t, intptr_t, intmax_t;
typedef uint64_t uint_fast64_t, uintptr_t, uintmax_t;
#endif
#ifndef SIZE_MAX
#define SIZE_MAX UINT64_MAX
#endif
fast: 16 32
global: int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t int_fast8_t int_fast16_t int_fast32_t
global: int_fast64_t uint_fast8_t uint_fast16_t uint_fast32_t uint_fast64_t int_least8_t int_least16_t int_least32_t
global: int_least64_t uint_least8_t uint_least16_t uint_least32_t uint_least64_t intptr_t uintptr_t intmax_t uintmax_t)"},
    {"cinttypes inttypes.h", R"(
#include <cstdint>
format: d i o u x X)"},
    {"cstdbool stdbool.h", "#define __bool_true_false_are_defined 1"},
    {"cstdio stdio.h", "global: size_t printf"},
    {"cstdlib stdlib.h", R"(
#include <__jitweld.h>
global: size_t ptrdiff_t malloc free abs labs llabs
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
typedef unsigned int uint;
typedef unsigned short ushort;
#ifndef __JITWELD_OWN_ulong
typedef unsigned long ulong;
#endif
#if __JITWELD_LIBCUDACXX
#include <cstdint>
#if __has_include(<cuda/std/__cstdlib/div.h>)
#include <cuda/std/cstdlib>
both: div ldiv lldiv div_t ldiv_t lldiv_t
#endif
#endif)"},
    {"cstring string.h memory.h", R"(
#include <__jitweld.h>
global: size_t memcpy memset
#if __JITWELD_LIBCUDACXX
#include <cuda/std/version>
#endif
#if __JITWELD_LIBCUDACXX && CCCL_VERSION >= 3000000
#include <cuda/std/cstring>
both: memmove memcmp memchr
#endif
#if __JITWELD_LIBCUDACXX && CCCL_VERSION >= 3002000
both: strlen strcmp strncmp strcpy strncpy strchr strrchr
#else
inline __device__ size_t strlen(const char* text) {
  size_t size = 0;
  while (text[size] != 0) ++size;
  return size;
}
inline __device__ int strcmp(const char* x, const char* y) {
  for (; *x != 0 && *x == *y; ++x) ++y;
  return (unsigned char)*x - (unsigned char)*y;
}
global: strlen strcmp
#endif)"},
    // What needs no libcu++, which takes long to compile.
    {"__jitweld_math.h", R"(
#if __cplusplus >= 201103L
namespace __jitweld {
template <bool> struct when {};
template <> struct when<true> { typedef double type; };
template <class T, class = decltype(T() * 1.0)> using real = typename when<!__is_class(T)>::type;
template <class T, class = decltype(T() % 2)> using whole = real<T>;
template <class T, class Other, bool = __is_class(T)> struct beside { typedef double type; };
template <class T, class Other> struct beside<T, Other, true> { typedef T type; };
template <> struct beside<float, float, false> { typedef float type; };
template <class T, class Other> using mixed = typename beside<T, Other>::type;
}
real: acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs fdim floor fma
real: fmax fmin fmod hypot ilogb lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint nextafter
real: remainder rint round sin sinh sqrt tan tanh tgamma trunc
real: copysign pow isfinite isinf isnan signbit
real first: frexp ldexp scalbln scalbn
mixed: copysign pow
test: isfinite isinf isnan signbit
#else
math: copysign pow
global: isfinite isinf isnan signbit
#endif
math: acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs fdim floor fma
math: fmax fmin fmod hypot ilogb lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint nextafter
math: remainder rint round sin sinh sqrt tan tanh tgamma trunc
math: frexp ldexp modf nan remquo scalbln scalbn
global: abs
#ifndef INFINITY
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL (1.0 / 0.0)
#define HUGE_VALF (1.0f / 0.0f)
#endif
#ifndef M_PI
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif)"},
    {"cmath math.h", R"(
#include <__jitweld.h>
#if __JITWELD_LIBCUDACXX
#include <cstdint>
#include <cuda/std/cmath>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#if CCCL_VERSION >= 2008002
both: isnormal fpclassify isgreater isgreaterequal isless islessequal islessgreater isunordered
std: lerp
#endif
#endif
#include <__jitweld_math.h>)"},
};

}  // namespace detail

JITWELD_END
