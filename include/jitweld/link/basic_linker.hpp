// The linker template. It checks its policies, and forwards to the engine.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/link/capabilities.hpp"
#include "jitweld/link/source.hpp"
#include "jitweld/link/static_checks.hpp"

JITWELD_BEGIN

// Immutable and cheap to copy; every member is thread-safe. Making one opens nothing and starts nothing.
template <class Code, class Probe, class Backend>
class basic_linker {
  using policies = detail::checked_policies<Code, Probe, Backend>;

  template <class T>
  static constexpr bool is_linkable =
      detail::is_code<T> || detail::is_code_variant<T> || std::is_same_v<T, code_library>;

 public:
  // The inputs of a link: a braced list, a std::vector, or a library.
  class inputs {
   public:
    class item {
     public:
      template <class T, std::enable_if_t<is_linkable<T>, int> = 0>
      item(const T& code) : held_(code) {
        // What a variant or a library holds is known only at run time, and is checked then.
        static_assert(
            !detail::is_code<T> || (detail::kinds_of<T> - policies::kinds).empty(),
            "jitweld: this kind is not in the linker's Code variant. Add it there, or give the code in another form.");
      }

     private:
      friend inputs;
      code_library::item held_;
    };

    inputs(std::initializer_list<item> items) : all_(collect(items)) {}
    template <class T>
    inputs(const std::vector<T>& items) : all_(collect(items)) {}
    inputs(code_library library) : all_(std::move(library)) {}

   private:
    friend basic_linker;
    template <class Range>
    static code_library collect(const Range& items) {
      code_library::builder all;
      for (const auto& one : items) all.add(item(one).held_);
      return all.build();
    }
    code_library all_;
  };

  // Whether every link goes to this backend. With a fixed probe, the others leave nothing in the program.
  template <class Wanted>
  static constexpr bool always_uses =
      detail::is_only<Wanted>(typename policies::backends{}, policies::is_fixed, policies::fixed.index);

  basic_linker() : basic_linker(linker_config{}) {}
  explicit basic_linker(linker_config config, typename policies::probe probe = {},
                        const typename policies::backend& backend = {}) {
    detail::pipeline built;
    built.config = std::move(config);
    built.kinds = policies::kinds;
    built.probe = [probe = std::move(probe)](const detector& installed) { return probe.probe(installed); };
    built.is_fixed = policies::is_fixed;
    auto add = [&built](const auto& one) {
      using One = std::decay_t<decltype(one)>;
      if constexpr (!policies::is_fixed || always_uses<One>)
        built.routes.push_back(detail::shared<const detail::route>(new detail::route_to<One>(one)));
    };
    detail::for_each_backend(backend, add);
    if constexpr (policies::kinds.has(code_kind::cuda_source)) built.compile_source = &detail::source_compiler::compile;
    pipeline_ = detail::share(std::move(built));
  }

  result<linked_image> link(const inputs& code, const link_options& options = {}) const {
    return detail::link(*pipeline_, code.all_, options);
  }

  // One image for each target, in order. A repeated target is linked once.
  result<std::vector<linked_image>> link_each(const inputs& code, const std::vector<arch>& targets,
                                              const link_options& options = {}) const {
    return detail::link_each(*pipeline_, code.all_, targets, options);
  }

  // Does all that link() does before its backend runs, which includes compiling CUDA source.
  link_plan plan(const inputs& code, const link_options& options = {}) const {
    return detail::plan(*pipeline_, code.all_, options);
  }

  // Links one PTX. If it is too new for every tool, its version is lowered, with a warning.
  result<linked_image> make_loadable(const ptx& code, const link_options& options = {}) const {
    return detail::make_loadable(*pipeline_, code, options);
  }

  // To ptx, ltoir or a relocatable cubin, without linking.
  result<compiled_source> compile(const cuda_source& source, code_kind output, const link_options& options = {}) const {
    return detail::compile(*pipeline_, source, output, options);
  }

  // These three do not initialise the driver, so the process can still fork.
  result<bool> needs_mvc() const { return detail::needs_mvc(*pipeline_); }
  result<ptx_isa> max_ptx_isa() const { return detail::max_ptx_isa(*pipeline_); }
  result<std::vector<arch>> supported_targets() const { return detail::supported_targets(*pipeline_); }

 private:
  detail::shared<const detail::pipeline> pipeline_;
};

JITWELD_END
