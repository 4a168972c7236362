// What a probe, a backend and a compiler must offer. docs/policies.md describes each member.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/abilities.hpp"
#include "jitweld/api/core/result.hpp"
#include "jitweld/api/job.hpp"
#include "jitweld/api/planner.hpp"
#include "jitweld/detail/base/type_name.hpp"

JITWELD_BEGIN
namespace detail {

template <class, template <class> class Member, class T>
inline constexpr bool detected = false;
template <template <class> class Member, class T>
inline constexpr bool detected<std::void_t<Member<T>>, Member, T> = true;
template <template <class> class Member, class T>
inline constexpr bool has = detected<void, Member, T>;

template <class Wanted, class Given>
using gives = std::enable_if_t<std::is_convertible_v<Given, Wanted>>;
template <class T>
const T& any();

template <class T>
using probe_member = gives<result<environment>, decltype(any<T>().probe(any<detector>()))>;
template <class T>
using assumed_member = gives<environment, decltype(T::assumed)>;
template <class T>
using name_member = gives<std::string_view, decltype(T::name)>;
template <class T>
using kinds_member = gives<kind_set, decltype(T::kinds)>;
template <class T>
using serve_member = gives<verdict, decltype(T::serve(any<environment>(), any<needs>()))>;
template <class T>
using link_member = gives<result<link_output>, decltype(any<T>().link(any<link_job>()))>;
template <class T>
using compile_member = gives<result<link_output>, decltype(any<T>().compile(any<compile_job>()))>;
template <class T>
using detect_member = decltype(any<T>().detect(any<toolchain>(), std::declval<environment&>()));
template <class T>
using identity_member = gives<std::string, decltype(any<T>().identity(any<linker_config>()))>;
template <class T>
using describe_member = gives<std::vector<std::string>, decltype(any<T>().describe(any<link_job>()))>;

template <class T>
using named_detect = decltype(&T::detect);
template <class T>
using named_identity = decltype(&T::identity);
template <class T>
using named_describe = decltype(&T::describe);

template <class Member, class Class>
Class class_of(Member Class::*);

template <class T>
using inherited_identity_of_backend =
    std::enable_if_t<!std::is_base_of_v<decltype(class_of(&T::link)), decltype(class_of(&T::identity))>>;
template <class T>
using inherited_identity_of_compiler =
    std::enable_if_t<!std::is_base_of_v<decltype(class_of(&T::compile)), decltype(class_of(&T::identity))>>;

template <class T>
using whole_program_member = gives<result<link_output>, decltype(any<T>().link_whole_program(any<link_job>()))>;
template <class Class, class Result>
Class class_of_job_member(Result (Class::*)(const link_job&) const);
template <class T>
using inherited_whole_program = std::enable_if_t<
    !std::is_base_of_v<decltype(class_of(&T::link)), decltype(class_of_job_member(&T::link_whole_program))>>;

// A backend that overrides the link() of its base must see every job, so it does not inherit the other way in.
template <class T>
inline constexpr bool links_whole_programs = has<whole_program_member, T> && !has<inherited_whole_program, T>;

// The optional members, with what their absence means. One of the wrong form must not pass for absent.
template <class Policy>
void detect_with(const Policy& policy, const toolchain& tools, environment& env) {
  static_assert(has<detect_member, Policy> || !has<named_detect, Policy>,
                "jitweld: write void detect(const toolchain&, environment&) const.");
  if constexpr (has<detect_member, Policy>) policy.detect(tools, env);
}
template <class Policy>
std::string identity_of(const Policy& policy, const linker_config& config) {
  static_assert(has<identity_member, Policy> || !has<named_identity, Policy>,
                "jitweld: write std::string identity(const linker_config&) const.");
  if constexpr (has<identity_member, Policy>) {
    std::string build = policy.identity(config);
    // A policy that overrides the work of its base, and not its identity, must not share that base's cache entries.
    if constexpr (has<inherited_identity_of_backend, Policy> || has<inherited_identity_of_compiler, Policy>) {
      if (!build.empty()) build += signature_naming<Policy>();
    }
    return build;
  } else {
    return {};  // unknown, so nothing is cached
  }
}
template <class Policy>
std::vector<std::string> notes_of(const Policy& policy, const link_job& job) {
  static_assert(has<describe_member, Policy> || !has<named_describe, Policy>,
                "jitweld: write std::vector<std::string> describe(const link_job&) const.");
  if constexpr (has<describe_member, Policy>) {
    return policy.describe(job);
  } else {
    return {};
  }
}

// A name such as "staged<ptxas, nvjitlink>", made at compile time.
struct fixed_name {
  char text[128] = {};
  std::size_t size = 0;

  constexpr fixed_name(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
      for (const char c : part.substr(0, sizeof text - size)) text[size++] = c;
    }
  }
  constexpr std::string_view view() const { return {text, size}; }
};

}  // namespace detail

template <class T>
inline constexpr bool is_probe = detail::has<detail::probe_member, T>;

template <class T>
inline constexpr bool is_backend = detail::has<detail::name_member, T> && detail::has<detail::kinds_member, T> &&
                                   detail::has<detail::serve_member, T> && detail::has<detail::link_member, T>;

template <class T>
inline constexpr bool is_compiler = detail::has<detail::name_member, T> && detail::has<detail::serve_member, T> &&
                                    detail::has<detail::compile_member, T>;

JITWELD_END
