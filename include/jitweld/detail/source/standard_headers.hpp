// The standard headers that NVRTC lacks, as names for what libcu++ and NVRTC have.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/api/options.hpp"
#include "jitweld/detail/base/hash.hpp"
#include "jitweld/detail/base/text.hpp"

JITWELD_BEGIN
namespace detail {

// A line that starts with one of these marks stands for a declaration of each word on it, with $ for the word.
struct name_mark {
  std::string_view mark;
  std::string_view declaration;
};

// Each name is declared by itself, so that `using namespace std` leaves NVRTC's own functions unambiguous.
inline constexpr name_mark name_marks[] = {
    {"std:", "namespace std { using ::cuda::std::$; }"},
    {"value:", "namespace std { using ::cuda::std::$; using ::cuda::std::$_v; }"},
    {"type:", "namespace std { using ::cuda::std::$; using ::cuda::std::$_t; }"},
    {"both:", "using ::cuda::std::$; namespace std { using ::cuda::std::$; }"},
    {"global:", "namespace std { using ::$; }"},
    // NVRTC has these for float and double. Other arguments become double.
    {"math:",
     "namespace std { using ::$; using ::$f; template <class... A, class = __promoted<A...>> __device__ auto $(A... a) "
     "-> decltype(::$(double(a)...)) { return ::$(double(a)...); } }"},
    // Variadic, so that it yields to libcu++'s function where look-up finds both.
    {"complex:",
     "namespace std { template <class... A, class = __with_complex<A...>> __device__ auto $(const A&... a) "
     "-> decltype(::cuda::std::$(a...)) { return ::cuda::std::$(a...); } }"},
};

struct standard_header {
  std::string_view names;  // the C form is the same header
  std::string_view text;
  bool is_read_once = true;
};

inline constexpr std::string_view thrust_complex = "thrust/complex.h";

inline constexpr standard_header standard_header_table[] = {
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
#include <cuda/std/cfloat>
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
    {"climits limits.h", "#include <cuda/std/climits>"},
    {"cstddef stddef.h", R"(
#include <cuda/std/cstddef>
global: size_t ptrdiff_t
std: nullptr_t max_align_t byte to_integer
#undef offsetof
#define offsetof(type, member) __INTADDR__(&((type*)0)->member))"},
    {"cstdint stdint.h", R"(
#include <cuda/std/cstdint>
both: int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t int_fast8_t int_fast16_t int_fast32_t
both: int_fast64_t uint_fast8_t uint_fast16_t uint_fast32_t uint_fast64_t int_least8_t int_least16_t int_least32_t
both: int_least64_t uint_least8_t uint_least16_t uint_least32_t uint_least64_t intptr_t uintptr_t intmax_t uintmax_t)"},
    {"cstdio stdio.h", "global: size_t printf"},
    {"cstdlib stdlib.h", R"(
global: size_t malloc free abs labs llabs
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#if __has_include(<cuda/std/__cstdlib/div.h>)
#include <cuda/std/cstdlib>
both: div ldiv lldiv div_t ldiv_t lldiv_t
#endif)"},
    {"cstring string.h", R"(
#include <cuda/std/version>
global: size_t memcpy memset
#if CCCL_VERSION >= 3000000
#include <cuda/std/cstring>
both: memmove memcmp memchr
#endif
#if CCCL_VERSION >= 3002000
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
    {"cmath math.h", R"(
#include <cuda/std/cmath>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
namespace std {
template <class... A> using __promoted = typename ::cuda::std::enable_if<
    ::cuda::std::conjunction<::cuda::std::is_arithmetic<A>...>::value>::type;
}
math: acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor fma
math: fmax fmin fmod hypot ilogb lgamma llrint llround log log10 log1p log2 logb lrint lround nearbyint nextafter pow
math: remainder rint round sin sinh sqrt tan tanh tgamma trunc
global: abs frexp frexpf ldexp ldexpf modf modff nan nanf remquo remquof scalbln scalblnf scalbn scalbnf isfinite
global: isinf isnan signbit
#if CCCL_VERSION >= 2008002
both: isnormal fpclassify isgreater isgreaterequal isless islessequal islessgreater isunordered
std: lerp
#endif
#ifndef INFINITY
#define INFINITY (::cuda::std::numeric_limits<float>::infinity())
#define NAN (::cuda::std::numeric_limits<float>::quiet_NaN())
#endif
#ifndef HUGE_VAL
#define HUGE_VAL (::cuda::std::numeric_limits<double>::infinity())
#define HUGE_VALF (::cuda::std::numeric_limits<float>::infinity())
#endif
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
)"},
    {"algorithm", R"(
#if __has_include(<cuda/std/algorithm>)
#include <cuda/std/algorithm>
#elif __has_include(<cuda/std/__algorithm_>)
#include <cuda/std/__algorithm_>
#else
#error <algorithm> needs the libcu++ of CUDA 12.9 or later
#endif
std: min max
#if CCCL_VERSION >= 2008002
std: minmax clamp min_element max_element minmax_element all_of any_of none_of for_each for_each_n count count_if
std: mismatch equal find find_if find_if_not find_end find_first_of adjacent_find search search_n copy copy_if copy_n
std: copy_backward move_backward fill fill_n transform generate generate_n remove remove_if remove_copy remove_copy_if
std: replace replace_if replace_copy replace_copy_if swap swap_ranges iter_swap reverse reverse_copy rotate
std: rotate_copy shift_left shift_right unique unique_copy is_partitioned partition partition_copy partition_point
std: is_sorted is_sorted_until partial_sort partial_sort_copy lower_bound upper_bound binary_search equal_range merge
std: includes set_difference set_intersection set_symmetric_difference set_union is_heap is_heap_until make_heap
std: push_heap pop_heap sort_heap lexicographical_compare is_permutation next_permutation prev_permutation
namespace std {
template <class In, class... Out> __device__ auto move(In first, In last, Out... out) {
  return ::cuda::std::move(first, last, out...);
}
template <class It, class... Less> __device__ void sort(It first, It last, Less... less) {
  ::cuda::std::partial_sort(first, last, last, less...);
}
}
#endif)"},
    {"array", R"(
#include <cuda/std/array>
#include <utility>
std: array get swap begin end cbegin cend size data empty
#if CCCL_VERSION >= 2008002
std: to_array
#endif)"},
    {"complex", R"(
#include <cuda/std/complex>
#include <cmath>
std: complex real imag arg norm conj proj polar
namespace std {
template <class T> struct __is_complex : ::cuda::std::false_type {};
template <class T> struct __is_complex<complex<T>> : ::cuda::std::true_type {};
template <class... A> using __with_complex = typename ::cuda::std::enable_if<
    ::cuda::std::disjunction<__is_complex<A>...>::value>::type;
}
complex: abs acos acosh asin asinh atan atanh cos cosh exp log log10 pow sin sinh sqrt tan tanh)"},
    {"functional", R"(
#include <cuda/std/functional>
std: plus minus multiplies divides modulus negate equal_to not_equal_to greater less greater_equal less_equal
std: logical_and logical_or logical_not bit_and bit_or bit_xor bit_not identity invoke reference_wrapper ref cref
std: mem_fn
#if __cplusplus >= 201703L
std: not_fn bind_front
#endif)"},
    {"initializer_list", "global: size_t"},
    // A template of its own, since a user may specialise it.
    {"limits", R"(
#include <cuda/std/limits>
std: float_round_style round_indeterminate round_toward_zero round_to_nearest round_toward_infinity
std: round_toward_neg_infinity float_denorm_style denorm_indeterminate denorm_absent denorm_present
namespace std {
template <class T> class numeric_limits : public ::cuda::std::numeric_limits<T> {};
template <class T> class numeric_limits<const T> : public numeric_limits<T> {};
template <class T> class numeric_limits<volatile T> : public numeric_limits<T> {};
template <class T> class numeric_limits<const volatile T> : public numeric_limits<T> {};
})"},
    {"new", R"(
global: size_t
#if __has_include(<cuda/std/__new/launder.h>)
#include <cuda/std/__new/launder.h>
std: launder
#endif)"},
    // libcu++ itself declares std::tuple_size and std::tuple_element, for structured bindings.
    {"tuple", R"(
#include <cuda/std/tuple>
#include <utility>
std: tuple make_tuple tie forward_as_tuple tuple_cat get ignore swap
#if __cplusplus >= 201703L
std: apply make_from_tuple
namespace std {
template <class T> inline constexpr ::size_t tuple_size_v = tuple_size<T>::value;
template <::size_t I, class T> using tuple_element_t = typename tuple_element<I, T>::type;
}
#endif)"},
    {"type_traits", R"(
#include <cuda/std/type_traits>
global: size_t
std: integral_constant bool_constant true_type false_type void_t is_constant_evaluated declval
value: is_void is_null_pointer is_integral is_floating_point is_array is_enum is_union is_class is_function is_pointer
value: is_lvalue_reference is_rvalue_reference is_member_object_pointer is_member_function_pointer is_fundamental
value: is_arithmetic is_scalar is_object is_compound is_reference is_member_pointer is_const is_volatile is_trivial
value: is_trivially_copyable is_standard_layout is_pod is_empty is_polymorphic is_abstract is_final is_aggregate
value: is_signed is_unsigned is_bounded_array is_unbounded_array has_unique_object_representations
value: has_virtual_destructor is_same is_base_of is_convertible is_nothrow_convertible is_invocable is_invocable_r
value: is_nothrow_invocable is_nothrow_invocable_r is_swappable is_swappable_with is_nothrow_swappable
value: is_nothrow_swappable_with alignment_of rank extent conjunction disjunction negation is_constructible
value: is_default_constructible is_copy_constructible is_move_constructible is_assignable is_copy_assignable
value: is_move_assignable is_destructible is_trivially_constructible is_trivially_default_constructible
value: is_trivially_copy_constructible is_trivially_move_constructible is_trivially_assignable
value: is_trivially_copy_assignable is_trivially_move_assignable is_trivially_destructible is_nothrow_constructible
value: is_nothrow_default_constructible is_nothrow_copy_constructible is_nothrow_move_constructible
value: is_nothrow_assignable is_nothrow_copy_assignable is_nothrow_move_assignable is_nothrow_destructible
type: remove_cv remove_const remove_volatile add_cv add_const add_volatile remove_reference add_lvalue_reference
type: add_rvalue_reference remove_pointer add_pointer make_signed make_unsigned remove_extent remove_all_extents
type: aligned_storage decay remove_cvref enable_if conditional common_type common_reference underlying_type
type: invoke_result type_identity)"},
    {"utility", R"(
#include <cuda/std/utility>
#include <type_traits>
std: pair make_pair swap exchange declval as_const move_if_noexcept get integer_sequence index_sequence
std: make_integer_sequence make_index_sequence index_sequence_for piecewise_construct piecewise_construct_t in_place
std: in_place_t
#if CCCL_VERSION >= 2008002
std: cmp_equal cmp_not_equal cmp_less cmp_greater cmp_less_equal cmp_greater_equal in_range to_underlying
#endif)"},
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
    // Only what thrust::complex names, in operators that device code cannot call.
    {"sstream", R"(
namespace std {
template <class, class> class basic_istream;
template <class, class> class basic_ostream;
struct ios_base { enum { failbit }; };
})"},
    // It also needs -default-device, for those operators.
    {thrust_complex, R"(
#include <thrust/detail/config.h>
#include <complex>
#include <limits>
#include <sstream>
#undef _CCCL_HOST
#define _CCCL_HOST __device__
#include_next <thrust/complex.h>
#undef _CCCL_HOST
#define _CCCL_HOST __host__)"},
};

// The folder's real path differs between processes, and must not reach the line information.
inline constexpr std::string_view shown_standard_folder = "/jitweld/";

inline std::string expanded(const standard_header& header) {
  const std::string_view name = before(header.names, " ");
  const std::string guard = cat({"__JITWELD_", hex(hash(name))});
  std::string text = cat({"#line 1 \"", shown_standard_folder, name, "\"\n#ifndef ", guard, "\n"});
  if (header.is_read_once) text += cat({"#define ", guard, "\n"});
  for (const std::string_view line : split(header.text, '\n')) {
    const auto* const mark = std::find_if(std::begin(name_marks), std::end(name_marks),
                                          [line](const name_mark& one) { return starts_with(line, one.mark); });
    if (mark == std::end(name_marks)) {
      text += cat({line, "\n"});
      continue;
    }
    for (const std::string_view word : split(after(line, ":"), ' '))
      text += replace_all(mark->declaration, "$", word) + "\n";
  }
  return text + "#endif\n";
}

inline std::vector<source_header> standard_header_files() {
  std::vector<source_header> files;
  for (const standard_header& header : standard_header_table) {
    const bytes text = expanded(header);
    for (const std::string_view name : split(header.names, ' ')) files.push_back({std::string(name), text});
  }
  return files;
}

inline std::uint64_t standard_headers_digest() {
  std::uint64_t digest = 0;
  for (const name_mark& one : name_marks) digest = hash(one.declaration, digest);
  for (const standard_header& header : standard_header_table) digest = hash(header.text, hash(header.names, digest));
  return digest;
}

}  // namespace detail

JITWELD_END
