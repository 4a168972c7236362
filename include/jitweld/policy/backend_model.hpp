// A backend policy behind the interface that the engine uses.
#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/detail/passes/linker.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN
namespace detail {

// A shipped backend that cuts PTX has the private members try_link() and describe_try(), which take the strategy's
// ptx_cutting and never try again. A type that derives from one may override the public members, so it gets those.
struct cutting_access {
  template <class Backend>
  static auto try_link(const Backend& backend, const link_job& job, ptx_cutting cutting)
      -> std::enable_if_t<std::is_same_v<decltype(class_of(&Backend::try_link)), Backend>, result<backend_output>> {
    return backend.try_link(job, cutting);
  }

  template <class Backend>
  static std::vector<std::string> describe_try(const Backend& backend, const link_job& job, ptx_cutting cutting) {
    return backend.describe_try(job, cutting);
  }
};

template <class T>
using try_link_member = decltype(cutting_access::try_link(any<T>(), any<link_job>(), ptx_cutting::none));

template <class Backend>
class backend_model final : public erased_backend {
 public:
  explicit backend_model(Backend backend)
      : erased_backend(Backend::name, Backend::kinds), backend_(std::move(backend)) {}

  verdict serve(const environment& env, const needs& link) const override { return Backend::serve(env, link); }
  void detect(const toolchain& tools, environment& env) const override { detect_with(backend_, tools, env); }
  std::string identity(const linker_config& config) const override { return identity_of(backend_, config); }

  bool cuts_ptx() const override { return has<try_link_member, Backend>; }

  // A backend declares whole-program code by having the member for it.
  bool can(ability wanted) const override {
    return wanted == ability::whole_programs ? links_whole_programs<Backend> : declares<Backend>(wanted);
  }

  result<backend_output> link(const link_job& job, [[maybe_unused]] ptx_cutting cutting) const override {
    if constexpr (has<try_link_member, Backend>) {
      return cutting_access::try_link(backend_, job, cutting);
    } else {
      result<link_output> output = link_by_contract(job);
      if (!output) return output.error();
      return backend_output{std::move(*output), notes_of(backend_, job)};
    }
  }

  std::vector<std::string> describe(const link_job& job, [[maybe_unused]] ptx_cutting cutting) const override {
    if constexpr (has<try_link_member, Backend>) {
      return cutting_access::describe_try(backend_, job, cutting);
    } else {
      return notes_of(backend_, job);
    }
  }

 private:
  result<link_output> link_by_contract(const link_job& job) const {
    if constexpr (links_whole_programs<Backend>) {
      if (job.options.codegen != codegen_mode::relocatable) return backend_.link_whole_program(job);
    }
    return backend_.link(job);
  }

  Backend backend_;
};

}  // namespace detail
JITWELD_END
