// The short form in which the standard headers are written.
#pragma once

#include <string_view>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

struct standard_header {
  std::string_view names;  // of the files that have this text; @ in the text stands for the name
  std::string_view text;
  bool is_read_once = true;
};

// A line that starts with one of these marks stands for a declaration of each word on it, with $ for the word.
struct name_mark {
  std::string_view mark;
  std::string_view declaration;
};

// Each name is declared by itself, so that `using namespace std` leaves NVRTC's own functions unambiguous. Most
// functions are variadic templates, so that they yield to any other that look-up finds.
inline constexpr name_mark name_marks[] = {
    {"std:", "namespace std { using ::cuda::std::$; }"},
    {"value:", "namespace std { using ::cuda::std::$; using ::cuda::std::$_v; }"},
    {"type:", "namespace std { using ::cuda::std::$; using ::cuda::std::$_t; }"},
    {"both:", "using ::cuda::std::$; namespace std { using ::cuda::std::$; }"},
    {"global:", "namespace std { using ::$; }"},
    // These two are templates of their own, since a user may specialise them.
    {"own value:",
     "namespace std { template <class T> struct $ : ::cuda::std::$<T> {}; "
     "template <class T> constexpr bool $_v = $<T>::value; }"},
    {"own type:",
     "namespace std { template <class T> struct $ : ::cuda::std::$<T> {}; "
     "template <class T> using $_t = typename $<T>::type; }"},
    // NVRTC has these for float and double. Other arguments become double.
    {"real:",
     "template <class... A> __device__ auto $(A... a) -> decltype(::$(__jitweld::real<A>(a)...)) "
     "{ return ::$(double(a)...); }"},
    {"real first:",
     "template <class X, class... A> __device__ auto $(X x, A... a) -> decltype(::$(__jitweld::whole<X>(x), a...)) "
     "{ return ::$(double(x), a...); }"},
    {"math:", "namespace std { using ::$; using ::$f; }"},
    // NVRTC's own give a float for some mixed arguments, where the standard has a double.
    {"mixed:",
     "namespace std { using ::$f; template <class X, class Y> __device__ auto $(X x, Y y) "
     "-> decltype(::$(__jitweld::mixed<X, Y>(x), __jitweld::mixed<Y, X>(y))) "
     "{ return ::$(__jitweld::mixed<X, Y>(x), __jitweld::mixed<Y, X>(y)); } }"},
    // And an int, where it has a bool.
    {"test:",
     "namespace std { template <class X> __device__ auto $(X x) -> decltype(::$(x) != 0) { return ::$(x) != 0; } }"},
    {"complex:",
     "namespace std { template <class... A, class = __with_complex<A...>> __device__ auto $(const A&... a) "
     "-> decltype(__of_host(::cuda::std::$(__of_libcudacxx(a)...))) "
     "{ return __of_host(::cuda::std::$(__of_libcudacxx(a)...)); } }"},
    {"complex or real:",
     "namespace std { template <class... A> __device__ constexpr auto $(const A&... a) "
     "-> decltype(__of_host(::cuda::std::$(__of_libcudacxx(a)...))) "
     "{ return __of_host(::cuda::std::$(__of_libcudacxx(a)...)); } }"},
    {"complex operator:",
     "friend __device__ constexpr complex operator$(const complex& x, const complex& y) { return wide(x) $ wide(y); } "
     "friend __device__ constexpr complex operator$(const complex& x, const T& y) { return wide(x) $ y; } "
     "friend __device__ constexpr complex operator$(const T& x, const complex& y) { return x $ wide(y); } "
     "__device__ constexpr complex& operator$=(const T& y) { return *this = *this $ y; } "
     "__device__ constexpr complex& operator$=(const complex& y) { return *this = *this $ y; }"},
    {"integer:",
     "typedef signed __JITWELD_INT$ int$_t, int_least$_t; typedef unsigned __JITWELD_INT$ uint$_t, uint_least$_t;\n"
     "#define UINT$_MAX __JITWELD_UINT$_MAX\n#define INT$_MAX __JITWELD_INT$_MAX\n#define INT$_MIN (-INT$_MAX - 1)\n"
     "#define INT$_C(n) (n + 0 * INT$_MAX)\n#define UINT$_C(n) (n + 0 * UINT$_MAX)"},
    // libcu++ has declared these names with other sizes, so macros lead past them.
    {"fast:",
     "#define int_fast$_t __int_fast$_t\n#define uint_fast$_t __uint_fast$_t\n"
     "typedef signed __JITWELD_FAST$ int_fast$_t; typedef unsigned __JITWELD_FAST$ uint_fast$_t;\n"
     "namespace cuda { namespace std { using ::int_fast$_t; using ::uint_fast$_t; } }\n"
     "#undef INT_FAST$_MIN\n#undef INT_FAST$_MAX\n#undef UINT_FAST$_MAX\n"
     "#define INT_FAST$_MAX __JITWELD_FAST$_MAX\n#define INT_FAST$_MIN (-INT_FAST$_MAX - 1)\n"
     "#define UINT_FAST$_MAX (INT_FAST$_MAX * 2UL + 1U)"},
    {"format:",
     "#define PRI$8 \"$\"\n#define PRI$16 \"$\"\n#define PRI$32 \"$\"\n#define PRI$64 \"ll$\"\n"
     "#define PRI$MAX \"ll$\"\n#define PRI$PTR \"ll$\""},
};

}  // namespace detail

JITWELD_END
