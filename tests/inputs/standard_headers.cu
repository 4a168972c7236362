// A kernel for each standard header. Each writes 1 if all is as the standard says. -DONLY=N keeps one, to show that its
// header is enough.
#define CHECKED(name) extern "C" __global__ void name(int* p)
#define WANTED(number) (!defined(ONLY) || ONLY == number)

#if WANTED(0)
#include <cstdint>
#include <stdint.h>
CHECKED(use_cstdint) {
  const std::uint8_t wrapped = UINT8_MAX + *p + 1;
  *p = wrapped == 0 && sizeof(int64_t) == 8 && sizeof(std::uintptr_t) == sizeof p && INT64_C(1) << 40 > INT32_MAX;
}
#endif
#if WANTED(1)
#include <cstddef>
#include <stddef.h>
struct padded { char first; double second; };
static_assert(offsetof(padded, second) == 8, "");
CHECKED(use_cstddef) {
  const std::ptrdiff_t distance = p + 3 - p;
  *p = distance == 3 && std::to_integer<std::size_t>(std::byte(*p + 5)) == 5 && sizeof(std::nullptr_t) == sizeof p;
}
#endif
#if WANTED(2)
#include <climits>
#include <limits.h>
CHECKED(use_climits) { *p = INT_MAX - *p == 2147483647 && CHAR_BIT == 8 && ULLONG_MAX + 1 == 0 && SHRT_MIN == -32768; }
#endif
#if WANTED(3)
#include <cfloat>
#include <float.h>
CHECKED(use_cfloat) { *p = 1 + *p + FLT_EPSILON > 1 && 1 + *p + DBL_EPSILON / 2 == 1 && FLT_MAX < DBL_MAX; }
#endif
#if WANTED(4)
#include <cmath>
#include <math.h>
CHECKED(use_cmath) {
  static_assert(sizeof(std::sqrt(1.F)) == 4 && sizeof(std::sqrt(1)) == 8 && sizeof(std::fmax(1.F, 1.0)) == 8, "");
  const float zero = *p;
  using namespace std;
  *p = std::sqrt(*p + 16) == 4 && std::fabs(std::pow(zero + 2, 3.0) - 8) < 1e-9 && std::abs(zero - 1.5F) == 1.5F &&
       std::isnan(NAN + zero) && isinf(INFINITY) && fabs(cos(M_PI + zero) + 1) < 1e-9 && floor(zero + 1.5F) == 1 &&
       std::ldexp(zero + 1, 3) == 8 && std::fmaxf(zero, 2) == 2 && HUGE_VAL > 1e308;
}
#endif
#if WANTED(5)
#include <assert.h>
#include <cassert>
CHECKED(use_cassert) {
  assert(++*p == 1);
#define NDEBUG
#include <cassert>
  assert(++*p == 0);
#undef NDEBUG
#include <cassert>
  assert((*p *= 3) == 3);
  *p -= 2;
}
#endif
#if WANTED(6)
#include <cstdio>
#include <stdio.h>
CHECKED(use_cstdio) { *p = std::printf("%.0s", "") == 1; }
#endif
#if WANTED(7)
#include <cstdlib>
#include <stdlib.h>
CHECKED(use_cstdlib) {
  auto* cell = static_cast<volatile int*>(std::malloc(sizeof(int)));
  *cell = std::abs(*p - 7);
  *p = *cell == 7 && std::llabs(-3) == 3;
  std::free(const_cast<int*>(cell));
}
#endif
#if WANTED(8)
#include <cstring>
#include <string.h>
CHECKED(use_cstring) {
  char text[8];
  std::memset(text, *p, sizeof text);
  std::memcpy(text, "weld", 4);
  *p = std::strlen(text) == 4 && strcmp(text, "weld") == 0 && std::strcmp(text, "well") < 0 && strcmp(text, "we") > 0;
}
#endif
#if WANTED(9)
#include <limits>
struct level { int value; };
template <> struct std::numeric_limits<level> {
  static constexpr __device__ level max() { return {9}; }
};
CHECKED(use_limits) {
  *p = std::numeric_limits<short>::max() - *p == 32767 && std::numeric_limits<const level>::max().value == 9 &&
       std::numeric_limits<float>::infinity() > std::numeric_limits<float>::max();
}
#endif
#if WANTED(10)
#include <type_traits>
template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
__device__ std::make_unsigned_t<T> without_sign(T value) { return value; }
CHECKED(use_type_traits) {
  *p = without_sign(*p - 1) > 0 && std::is_same<std::common_type_t<int, double>, std::decay_t<const double&>>::value;
}
#endif
#if WANTED(11)
#include <utility>
template <std::size_t... I> __device__ int total(std::index_sequence<I...>) { return (I + ...); }
CHECKED(use_utility) {
  using namespace std;
  auto [low, high] = make_pair(*p + 2, 1);
  swap(low, high);
  *p = std::exchange(low, move(high)) == 1 && std::forward<int>(low) == 2 && total(make_index_sequence<4>()) == 6;
}
#endif
#if WANTED(12)
#include <tuple>
CHECKED(use_tuple) {
  const auto all = std::tuple_cat(std::make_tuple(*p + 1, 2.5), std::tuple<char>('c'));
  const auto [one, half, letter] = all;
  static_assert(std::tuple_size_v<decltype(all)> == 3 && sizeof(std::tuple_element_t<1, decltype(all)>) == 8, "");
  *p = one == 1 && std::get<1>(all) == half && std::apply([](int, double, char c) { return c; }, all) == letter;
}
#endif
#if WANTED(13)
#include <array>
CHECKED(use_array) {
  const std::array<int, 3> values{*p + 1, 2, 3};
  int sum = 0;
  for (const int value : values) sum += value;
  *p = sum == 6 && std::get<2>(values) == 3 && std::size(values) == std::tuple_size<decltype(values)>::value;
}
#endif
#if WANTED(14)
#include <algorithm>
CHECKED(use_algorithm) {
  int values[] = {5, *p + 9, 1, 7};
  int moved[4];
  std::sort(values, values + 4);
  std::move(values, values + 4, moved);
  using namespace std;
  *p = moved[3] == 9 && std::lower_bound(moved, moved + 4, 7) == moved + 2 && std::clamp(moved[0], 2, 3) == 2 &&
       std::min({4, moved[1], 6}) == 4 && max(moved[0], 0) == std::move(moved[0]);
}
#endif
#if WANTED(15)
#include <complex>
CHECKED(use_complex) {
  const std::complex<double> z(*p + 3, 4);
  using namespace std;
  *p = std::abs(std::abs(z) - 5) < 1e-9 && std::norm(z) == 25 && (z * conj(z)).imag() == 0 &&
       abs(sqrt(z) - complex<double>(2, 1)) < 1e-9 && std::abs(std::pow(z, 2) - z * z) < 1e-9;
}
#endif
#if WANTED(16)
#include <functional>
CHECKED(use_functional) {
  int value = *p;
  std::ref(value).get() = 4;
  *p = std::invoke(std::plus<>(), value, 3) == 7 && std::greater<int>()(value, 3);
}
#endif
#if WANTED(17)
#include <initializer_list>
CHECKED(use_initializer_list) {
  const std::initializer_list<int> values{*p + 1, 2, 3};
  *p = values.size() == 3 && *values.begin() == 1;
}
#endif
#if WANTED(18)
#include <new>
CHECKED(use_new) { new (p) int(*p + 1); }
#endif
#if WANTED(19)
#include <cuda.h>
CHECKED(use_cuda) { *p = sizeof(CUdeviceptr) == 8 && sizeof(CUtensorMap) == 128 && *p == CUDA_SUCCESS; }
#endif
#if WANTED(20)
#include <thrust/complex.h>
CHECKED(use_thrust_complex) {
  const thrust::complex<float> z(*p + 3, 4);
  *p = thrust::norm(z) == 25 && thrust::abs(thrust::sqrt(z) - thrust::complex<float>(2, 1)) < 1e-5F;
}
#endif
