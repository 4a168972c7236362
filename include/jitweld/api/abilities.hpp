// How a policy declares what it can do.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN

enum class ability : unsigned char {
  whole_programs,   // a compiler: it takes jobs without -c, and gives exactly the code of ptxas. A backend has the
                    // member link_whole_program instead.
  may_be_bypassed,  // the linker of a staged backend: a whole program may be finished without it
  removes_kernels,  // the linker of a staged backend: it leaves out the kernels that options.kernels does not name
  flags_of_units,   // a backend: it gives each unit its own ptxas_flags
  optional,         // a backend: it only saves time, so the engine may do without it
  partial_view,     // a probe: it may be asked many times, and shown the tools of one route at a time
};

// A policy declares them as `static constexpr abilities<my_policy> can = {ability::whole_programs};`. The declaration
// names its type, so that a derived type, which may work otherwise, does not inherit it.
template <class Policy>
class abilities {
 public:
  constexpr abilities() = default;
  constexpr abilities(std::initializer_list<ability> declared) {
    for (const ability next : declared) bits_ |= bit_of(next);
  }

  constexpr bool has(ability wanted) const { return (bits_ & bit_of(wanted)) != 0; }

 private:
  static constexpr unsigned bit_of(ability which) { return 1U << static_cast<unsigned>(which); }

  unsigned bits_ = 0;
};

namespace detail {

template <class Policy, class = void>
inline constexpr abilities<Policy> abilities_of{};
template <class Policy>
inline constexpr abilities<Policy>
    abilities_of<Policy, std::enable_if_t<std::is_same_v<decltype(Policy::can), const abilities<Policy>>>> =
        Policy::can;

template <class Policy>
constexpr bool declares(ability wanted) {
  return abilities_of<Policy>.has(wanted);
}

}  // namespace detail

JITWELD_END
