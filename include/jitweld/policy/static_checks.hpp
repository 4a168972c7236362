// Checking a linker's policies at compile time. A policy that fails is replaced by a harmless one, so that each
// mistake gives one error.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <variant>

#include "jitweld/api/kind_traits.hpp"
#include "jitweld/policy/contracts.hpp"
#include "jitweld/policy/first_of.hpp"
#include "jitweld/policy/kind_passes.hpp"

JITWELD_BEGIN
namespace detail {

struct placeholder_probe {
  result<environment> probe(const detector& installed) const { return installed(); }
};

struct placeholder_backend {
  static constexpr std::string_view name = "placeholder";
  static constexpr kind_set kinds = {code_kind::ptx, code_kind::cubin, code_kind::ltoir};
  static constexpr verdict serve(const environment& /*env*/, const needs& /*link*/) { return {}; }
  result<link_output> link(const link_job& /*job*/) const { return link_output{}; }
};

template <class... Backends>
constexpr bool are_backends(type_list<Backends...> /*list*/) {
  return sizeof...(Backends) > 0 && (is_backend<Backends> && ...);
}

template <class... Backends>
constexpr kind_set kinds_taken(type_list<Backends...> /*list*/) {
  return (Backends::kinds | ...);
}

// What must reach a backend for these kinds to link. A container may hold any form, so it asks for none.
constexpr kind_set forms_of(kind_set code) {
  const kind_set bare =
      code - kind_set{code_kind::cuda_source, code_kind::fatbin, code_kind::object, code_kind::archive};
  return code.has(code_kind::cuda_source) ? bare | kind_set{code_kind::ptx} : bare;
}

// Plans for inputs that are as new as the toolkit, and large.
template <class... Backends>
constexpr decision decide_for(type_list<Backends...> /*list*/, const environment& env, kind_set code) {
  const cuda_version toolkit = env.ptxas.value_or(cuda_version{});
  needs link;
  link.kinds = forms_of(code);
  link.ptx_bytes = SIZE_MAX;
  link.newest_ptx = newest_isa_of(toolkit);
  link.newest_cubin = toolkit;
  if (code.has(code_kind::ltoir)) link.newest_ltoir = link.oldest_ltoir = toolkit;
  const verdict answers[] = {Backends::serve(env, link)...};
  return decide(sizeof...(Backends), [&answers](std::size_t index) { return answers[index]; });
}

template <class Wanted, class... Backends>
constexpr bool is_only(type_list<Backends...> /*list*/, bool fixed, std::size_t chosen) {
  const bool matches[] = {std::is_same_v<Wanted, Backends>...};
  return fixed ? matches[chosen] : (std::is_same_v<Wanted, Backends> && ...);
}

struct lto_support {
  bool links_ltoir = false;
  bool groups_lto = false;  // the merged PTX of the groups needs whole-program code
};

// What the backends that a linker keeps can do with LTO-IR. A fixed probe keeps only the chosen one.
template <class... Backends>
constexpr lto_support lto_support_of(type_list<Backends...> /*list*/, bool is_fixed, std::size_t chosen) {
  const lto_support each[] = {{Backends::kinds.has(code_kind::ltoir),
                               Backends::kinds.has(code_kind::ltoir) && links_whole_programs<Backends>}...};
  if (is_fixed) return each[chosen];
  lto_support any_backend;
  for (const lto_support& support : each) {
    any_backend.links_ltoir = any_backend.links_ltoir || support.links_ltoir;
    any_backend.groups_lto = any_backend.groups_lto || support.groups_lto;
  }
  return any_backend;
}

template <class Code, class Probe, class Backend>
struct checked_policies {
  static_assert(is_code_variant<Code>,
                "jitweld: Code must be a std::variant of kinds, such as std::variant<ptx, cubin>.");
  static_assert(is_probe<Probe>,
                "jitweld: Probe is not a probe. Use system_probe, fixed_probe or env_probe, or give it "
                "result<environment> probe(const detector&) const.");
  static constexpr bool backend_is_good = are_backends(typename flatten<Backend>::type{});
  static_assert(backend_is_good,
                "jitweld: Backend is not a backend. It needs name, kinds, a static constexpr serve() and link() const; "
                "a compiler goes inside staged<> or whole_program<>.");

  using probe = std::conditional_t<is_probe<Probe>, Probe, placeholder_probe>;
  using backend = std::conditional_t<backend_is_good, Backend, placeholder_backend>;
  using backends = typename flatten<backend>::type;
  static constexpr kind_set kinds = is_code_variant<Code> ? kinds_of<Code> : kinds_of<linkable_code>;
  static constexpr bool is_fixed = has<assumed_member, probe>;

  static constexpr kind_set untaken = is_code_variant<Code> ? forms_of(kinds) - kinds_taken(backends{}) : kind_set{};
  static_assert(
      !untaken.has(code_kind::ltoir),
      "jitweld: this backend cannot link ltoir. Use nvjitlink_backend, or leave ltoir out of the Code variant.");
  static_assert(
      untaken.empty() || untaken.has(code_kind::ltoir),
      "jitweld: this backend does not take every kind in the Code variant. Leave those kinds out, or use staged<>.");

  static constexpr decision choose() {
    if constexpr (is_fixed && untaken.empty()) {
      return decide_for(backends{}, probe::assumed, kinds);
    } else {
      return {};
    }
  }
  static constexpr decision fixed = choose();
  static constexpr reason why = fixed.answer.why;
  static constexpr bool too_new = why == reason::ptx_too_new || why == reason::cubin_too_new;
  static_assert(
      !too_new,
      "jitweld: the toolkit is newer than the driver, whose linker cannot take its code. Add nvjitlink_backend, "
      "as in first_of<driver_backend, nvjitlink_backend>.");
  static_assert(
      why != reason::driver_too_old,
      "jitweld: minor version compatibility does not cross a major version. Raise the oldest driver, or use a "
      "toolkit of its major version.");
  static_assert(
      why != reason::compiler_newer_than_linker,
      "jitweld: in staged<>, the compiler must not be newer than the linker. Stage over nvjitlink_backend, or "
      "use whole_program<>.");
  static_assert(static_cast<bool>(fixed.answer) || too_new || why == reason::driver_too_old ||
                    why == reason::compiler_newer_than_linker,
                "jitweld: no backend can serve this driver, toolkit and Code variant. Add one that can; CUDA 11 needs "
                "staged<ptxas_compiler, nvlink_backend>.");

  // Which of the optional passes the linker has. A container may hold LTO-IR, and CUDA source may become it.
  static constexpr lto_support lto = lto_support_of(backends{}, is_fixed, fixed.index);
  static constexpr bool takes_source = is_code_variant<Code> && kinds.has(code_kind::cuda_source);
  static constexpr bool may_hold_ltoir =
      is_code_variant<Code> && !(kinds - kind_set{code_kind::ptx, code_kind::cubin}).empty();
  static constexpr bool takes_ltoir = may_hold_ltoir && backend_is_good && lto.links_ltoir;

  // Their names depend on Code, so that they are looked up where the linker is used.
  using of_source = kind_passes<takes_source ? code_kind::cuda_source : code_kind::ptx>;
  using of_ltoir = kind_passes<takes_ltoir ? code_kind::ltoir : code_kind::ptx>;
  static constexpr bool lacks_source_header = takes_source && !of_source::is_included;
  static_assert(!lacks_source_header,
                "jitweld: this linker takes cuda_source. Include <jitweld/code/cuda_source.hpp>.");
  static_assert(!takes_ltoir || of_ltoir::is_included || lacks_source_header,
                "jitweld: this linker takes LTO-IR, bare or in a container. Include <jitweld/code/ltoir.hpp>.");

  static constexpr bool compiles_source = of_source::is_included;
  static constexpr bool links_ltoir = of_ltoir::is_included;
  static constexpr bool groups_lto = links_ltoir && lto.groups_lto;
};

}  // namespace detail

JITWELD_END
