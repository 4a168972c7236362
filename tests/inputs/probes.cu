// Layouts and result types of the standard library. nvcc and jitweld must give every variable the same value.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iterator>
#include <limits>
#include <math.h>
#include <numeric>
#include <type_traits>
#include <utility>

#define JOIN(a, b) a##b
#define NAME(line) JOIN(probe_, line)
// A probe is named after its line. Each pair of digits is one answer.
#define PROBE(...) __device__ unsigned long long NAME(__LINE__) = digits(__VA_ARGS__);

__host__ __device__ constexpr unsigned long long digits() { return 1; }
template <class... More>
__host__ __device__ constexpr unsigned long long digits(unsigned long long last, More... more) {
  return digits(more...) * 100 + last;
}

// long and long long are alike.
template <class T>
constexpr int code = sizeof(T) + (std::is_same<T, bool>::value        ? 80
                                  : std::is_floating_point<T>::value ? 60
                                  : std::is_signed<T>::value         ? 40
                                  : std::is_integral<T>::value       ? 20
                                                                     : 0);

#define LAYOUT(...) PROBE(sizeof(__VA_ARGS__), alignof(__VA_ARGS__), std::is_trivially_copyable<__VA_ARGS__>::value)
#define INTEGERS(kind) \
  PROBE(code<std::kind##8_t>, code<std::kind##16_t>, code<std::kind##32_t>, code<std::kind##64_t>, code<kind##16_t>)
#define TYPE(...) code<std::decay_t<decltype(__VA_ARGS__)>>
#define UNARY(f) PROBE(TYPE(f(1.0F)), TYPE(f(1.0)), TYPE(f(1)), TYPE(f(1U)), TYPE(f(1LL)), TYPE(f(short(1))), TYPE(f(true)))
#define BINARY(f)                                                                                             \
  PROBE(TYPE(f(1.0F, 1.0F)), TYPE(f(1.0F, 1.0)), TYPE(f(1.0, 1.0F)), TYPE(f(1.0F, 1)), TYPE(f(1, 1.0F)), \
        TYPE(f(1.0, 1)), TYPE(f(1, 1)), TYPE(f(1.0F, 1LL)))
#define SCALING(f, second) PROBE(TYPE(f(1.0F, second)), TYPE(f(1.0, second)), TYPE(f(1, second)))
#define OF_COMPLEX(f) PROBE(TYPE(f(std::complex<float>())), TYPE(f(std::complex<double>())))

struct tap {
  int delay;
  std::complex<float> weight;
};

INTEGERS(int)
INTEGERS(uint)
INTEGERS(int_fast)
INTEGERS(uint_fast)
INTEGERS(int_least)
INTEGERS(uint_least)
PROBE(code<std::intptr_t>, code<std::uintptr_t>, code<std::intmax_t>, code<std::size_t>, code<std::ptrdiff_t>, code<wchar_t>)
PROBE(INT_FAST16_MAX % 97, UINT_FAST32_MAX % 97, LONG_MAX % 97, ULONG_MAX % 97, SIZE_MAX % 97, INT_FAST32_MIN < INT_MIN)
PROBE(code<uint>, code<ushort>, code<ulong>, TYPE(INFINITY), TYPE(NAN), TYPE(HUGE_VAL), TYPE(INT64_C(1)), TYPE(UINT32_C(1)))
LAYOUT(std::complex<float>)
LAYOUT(std::complex<double>)
LAYOUT(tap)
LAYOUT(std::max_align_t)
LAYOUT(std::byte)
LAYOUT(std::nullptr_t)
LAYOUT(std::array<short, 3>)
LAYOUT(std::array<std::complex<float>, 3>)
LAYOUT(std::reference_wrapper<int>)
LAYOUT(std::less<int>)
LAYOUT(std::div_t)
LAYOUT(std::lldiv_t)
PROBE(sizeof(std::pair<char, double>), alignof(std::pair<char, double>), alignof(std::pair<float, float>))
PROBE(sizeof(std::pair<std::less<int>, int>), sizeof(std::reverse_iterator<int*>))

UNARY(std::acos)
UNARY(std::asinh)
UNARY(std::cbrt)
UNARY(std::ceil)
UNARY(std::cos)
UNARY(std::erfc)
UNARY(std::exp)
UNARY(std::fabs)
UNARY(std::floor)
UNARY(std::ilogb)
UNARY(std::llround)
UNARY(std::log2)
UNARY(std::lrint)
UNARY(std::round)
UNARY(std::sqrt)
UNARY(std::tanh)
UNARY(std::trunc)
UNARY(std::isnan)
UNARY(std::isinf)
UNARY(std::isfinite)
UNARY(std::isnormal)
UNARY(std::signbit)
UNARY(std::fpclassify)
UNARY(std::norm)
UNARY(std::real)
UNARY(std::arg)
UNARY(sqrt)
UNARY(log)
UNARY(floor)
UNARY(fabs)
BINARY(std::atan2)
BINARY(std::copysign)
BINARY(std::fdim)
BINARY(std::fmax)
BINARY(std::fmin)
BINARY(std::fmod)
BINARY(std::hypot)
BINARY(std::nextafter)
BINARY(std::pow)
BINARY(std::remainder)
BINARY(std::isgreater)
PROBE(TYPE(pow(1.0F, 1.0F)), TYPE(pow(1.0F, 1.0)), TYPE(pow(1, 1.0F)), TYPE(pow(1, 1)))
BINARY(fmax)
BINARY(atan2)
BINARY(copysign)
SCALING(std::ldexp, 1)
SCALING(std::scalbn, 1)
SCALING(std::scalbln, 1L)
SCALING(std::frexp, static_cast<int*>(nullptr))
PROBE(TYPE(std::fma(1.0F, 1.0F, 1.0F)), TYPE(std::fma(1.0F, 1, 1.0F)), TYPE(std::fma(1.0F, 1.0F, 1.0)))
PROBE(TYPE(std::abs(1.0F)), TYPE(std::abs(1.0)), TYPE(std::abs(1)), TYPE(std::abs(1L)), TYPE(std::abs(short(1))))
OF_COMPLEX(std::abs)
OF_COMPLEX(std::arg)
OF_COMPLEX(std::norm)
OF_COMPLEX(std::conj)
OF_COMPLEX(std::sqrt)
PROBE(TYPE(std::pow(std::complex<float>(), 2.0F)), TYPE(std::pow(std::complex<float>(), 2.0)), TYPE(std::polar(1.0F, 1.0F)))
PROBE(TYPE(std::gcd(1, 1LL)), TYPE(std::lcm(short(1), 1U)), TYPE(std::distance("", "")), TYPE(std::strlen("")))

namespace with_directive {
using namespace std;
UNARY(sqrt)
PROBE(TYPE(pow(1.0F, 1.0F)), TYPE(pow(1.0F, 1.0)), TYPE(pow(1, 1.0F)), TYPE(pow(1, 1)))
BINARY(fmin)
OF_COMPLEX(abs)
OF_COMPLEX(exp)
}  // namespace with_directive
