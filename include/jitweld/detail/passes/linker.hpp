// A linker's policies with their types erased, so that the engine is plain code.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/compiled_source.hpp"
#include "jitweld/detail/cuda/search/driver.hpp"
#include "jitweld/policy/contracts.hpp"

JITWELD_BEGIN
namespace detail {

class erased_backend {
 public:
  erased_backend(std::string_view called, kind_set takes, bool shortcut = false)
      : name(called), kinds(takes), is_shortcut(shortcut) {}
  virtual ~erased_backend() = default;

  virtual verdict serve(const environment& env, const needs& link) const = 0;
  virtual result<link_output> link(const link_job& job) const = 0;
  virtual bool makes_whole_programs() const { return false; }
  virtual bool takes_flags_of_units() const { return false; }
  virtual void detect(const toolchain& /*tools*/, environment& /*env*/) const {}
  virtual std::string identity(const linker_config& /*config*/) const { return {}; }
  virtual std::vector<std::string> describe(const link_job& /*job*/) const { return {}; }

  const std::string_view name;
  const kind_set kinds;
  const bool is_shortcut;  // it only saves time, so a later backend takes over if its children cannot run
};

template <class T>
using shortcut_member = std::enable_if_t<T::is_shortcut>;

template <class T>
using unit_flags_member = std::enable_if_t<T::takes_flags_of_units>;

template <class Backend>
class backend_model final : public erased_backend {
 public:
  explicit backend_model(Backend backend)
      : erased_backend(Backend::name, Backend::kinds, has<shortcut_member, Backend>), backend_(std::move(backend)) {}

  verdict serve(const environment& env, const needs& link) const override { return Backend::serve(env, link); }
  result<link_output> link(const link_job& job) const override {
    if constexpr (links_whole_programs<Backend>) {
      if (job.options.codegen != codegen_mode::relocatable) return backend_.link_whole_program(job);
    }
    return backend_.link(job);
  }
  bool makes_whole_programs() const override { return links_whole_programs<Backend>; }
  bool takes_flags_of_units() const override { return has<unit_flags_member, Backend>; }
  void detect(const toolchain& tools, environment& env) const override { detect_with(backend_, tools, env); }
  std::string identity(const linker_config& config) const override { return identity_of(backend_, config); }
  std::vector<std::string> describe(const link_job& job) const override { return notes_of(backend_, job); }

 private:
  Backend backend_;
};

struct source_request {
  const linker_config& config;
  const link_options& options;
  const input& source;
  const std::string& name;
  arch target;
  code_kind output;
  bool is_whole_program = false;  // if the source turns out to need a linker, it gives relocatable PTX instead
  // Set if the link's name expressions may belong to another source. Each is then tried if this one's text has its
  // name, or if it is listed here.
  std::optional<std::vector<std::string>> names_to_try = std::nullopt;
};

struct lto_tool;

// Immutable once built. A pointer is null if the linker's kinds never need it, which keeps its code out of the
// program.
struct erased_linker {
  linker_config config;
  kind_set kinds;
  std::function<result<environment>(const detector&)> probe;
  bool is_fixed = false;
  bool has_shipped_probe = false;
  std::vector<std::shared_ptr<const erased_backend>> backends;
  result<source_product> (*compile_source)(const source_request&) = nullptr;
  const lto_tool* lto = nullptr;
};

}  // namespace detail

JITWELD_END
