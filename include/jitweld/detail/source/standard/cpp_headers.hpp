// The headers of C++, as names for what libcu++ has.
#pragma once

#include "jitweld/detail/source/standard/header.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr standard_header cpp_headers[] = {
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
    // A class of its own: that of libcu++ is aligned to twice its parts, and the host's is not.
    {"complex", R"(
#include <cuda/std/complex>
#include <cmath>
namespace std {
template <class T> class complex {
  typedef ::cuda::std::complex<T> wide;
  T __parts[2];
 public:
  typedef T value_type;
  __device__ constexpr complex(const T& re = T(), const T& im = T()) : __parts{re, im} {}
  __device__ constexpr complex(const wide& z) : __parts{z.real(), z.imag()} {}
  template <class U> __device__ constexpr complex(const complex<U>& z) : __parts{T(z.real()), T(z.imag())} {}
  __device__ constexpr operator wide() const { return wide(__parts[0], __parts[1]); }
  __device__ constexpr T real() const { return __parts[0]; }
  __device__ constexpr T imag() const { return __parts[1]; }
  __device__ constexpr void real(T part) { __parts[0] = part; }
  __device__ constexpr void imag(T part) { __parts[1] = part; }
  friend __device__ constexpr complex operator+(const complex& z) { return z; }
  friend __device__ constexpr complex operator-(const complex& z) { return complex(-z.real(), -z.imag()); }
  friend __device__ constexpr bool operator==(const complex& x, const complex& y) { return wide(x) == wide(y); }
  friend __device__ constexpr bool operator!=(const complex& x, const complex& y) { return !(x == y); }
complex operator: + - * /
};
template <class T> __device__ constexpr const T& __of_libcudacxx(const T& x) { return x; }
template <class T> __device__ constexpr ::cuda::std::complex<T> __of_libcudacxx(const complex<T>& z) { return z; }
template <class T> __device__ constexpr T __of_host(const T& x) { return x; }
template <class T> __device__ constexpr complex<T> __of_host(const ::cuda::std::complex<T>& z) { return z; }
template <class T> struct __is_complex : ::cuda::std::false_type {};
template <class T> struct __is_complex<complex<T>> : ::cuda::std::true_type {};
template <class T> struct __is_complex<::cuda::std::complex<T>> : ::cuda::std::true_type {};
template <class... A> using __with_complex = typename ::cuda::std::enable_if<
    ::cuda::std::disjunction<__is_complex<A>...>::value>::type;
}
complex or real: real imag arg norm conj proj polar
complex: abs acos acosh asin asinh atan atanh cos cosh exp log log10 pow sin sinh sqrt tan tanh)"},
    {"functional", R"(
#include <cuda/std/functional>
std: plus minus multiplies divides modulus negate equal_to not_equal_to greater greater_equal less_equal
std: logical_and logical_or logical_not bit_and bit_or bit_xor bit_not identity invoke reference_wrapper ref cref
std: mem_fn
namespace std {
template <class T = void> struct less : ::cuda::std::less<T> {};
template <class T> struct hash;
}
#if __cplusplus >= 201703L
std: not_fn bind_front
#endif)"},
    {"iterator", R"(
#include <cuda/std/iterator>
#include <cstddef>
std: input_iterator_tag output_iterator_tag forward_iterator_tag bidirectional_iterator_tag random_access_iterator_tag
std: reverse_iterator move_iterator make_reverse_iterator make_move_iterator advance distance next prev
std: begin end cbegin cend rbegin rend size data empty
namespace std { template <class T> struct iterator_traits : ::cuda::std::iterator_traits<T> {}; })"},
    {"numeric", R"(
#include <cuda/std/numeric>
std: accumulate inner_product partial_sum adjacent_difference iota gcd lcm midpoint reduce transform_reduce
std: inclusive_scan exclusive_scan)"},
    // For the host's part of a file. Thrust names these types, in functions that device code cannot call.
    {"iostream istream ostream sstream fstream iomanip", R"(
#include <cstddef>
#include <cstdio>
namespace std {
template <class, class> class basic_istream;
template <class, class> class basic_ostream;
struct ios_base { typedef int fmtflags; enum { failbit, dec, fixed, left, skipws }; };
})"},
    {"memory", R"(
#include <cstddef>
#include <new>
#include <utility>
std: addressof
namespace std { template <class> class allocator; template <class> struct allocator_traits; })"},
    {"vector string map set unordered_map unordered_set stdexcept", "#include <cstddef>"},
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
value: is_void is_null_pointer is_array is_enum is_union is_class is_function is_pointer
value: is_lvalue_reference is_rvalue_reference is_member_object_pointer is_member_function_pointer
value: is_object is_compound is_reference is_member_pointer is_const is_volatile is_trivial
value: is_standard_layout is_pod is_empty is_polymorphic is_abstract is_final is_aggregate
value: is_bounded_array is_unbounded_array has_unique_object_representations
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
type: add_rvalue_reference remove_pointer add_pointer remove_extent remove_all_extents
type: aligned_storage decay remove_cvref enable_if conditional common_reference underlying_type
type: invoke_result type_identity
own value: is_integral is_floating_point is_arithmetic is_scalar is_fundamental is_signed is_unsigned
own value: is_trivially_copyable
own type: make_signed make_unsigned
namespace std {
template <class... T> struct common_type : ::cuda::std::common_type<T...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;
template <class T, class U> struct common_type<T, U>
    : conditional_t<is_same<T, decay_t<T>>::value && is_same<U, decay_t<U>>::value, ::cuda::std::common_type<T, U>,
                    common_type<decay_t<T>, decay_t<U>>> {};
})"},
    {"utility", R"(
#include <cuda/std/utility>
#include <type_traits>
std: pair make_pair swap exchange declval as_const move_if_noexcept get integer_sequence index_sequence
std: make_integer_sequence make_index_sequence index_sequence_for piecewise_construct piecewise_construct_t in_place
std: in_place_t
#if CCCL_VERSION >= 2008002
std: cmp_equal cmp_not_equal cmp_less cmp_greater cmp_less_equal cmp_greater_equal in_range to_underlying
#endif)"},
};

}  // namespace detail

JITWELD_END
