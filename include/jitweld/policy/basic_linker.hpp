// The linker template. It checks its policies, and forwards to the engine.
#pragma once

#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/detail/engine/capabilities.hpp"
#include "jitweld/detail/engine/entry_points.hpp"
#include "jitweld/policy/backend_model.hpp"
#include "jitweld/policy/static_checks.hpp"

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
      for (const auto& code : items) all.add(item(code).held_);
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
    detail::erased_linker built;
    built.config = std::move(config);
    built.config.record = nullptr;
    if (!built.config.scheduler) built.config.scheduler.emplace(built.config.executor.jobs);
    built.kinds = policies::kinds;
    built.probe = [probe = std::move(probe)](const detector& installed) { return probe.probe(installed); };
    built.is_fixed = policies::is_fixed;
    built.probe_takes_partial_view = detail::declares<typename policies::probe>(ability::partial_view);
    auto add = [&built](const auto& candidate) {
      using Candidate = std::decay_t<decltype(candidate)>;
      if constexpr (!policies::is_fixed || always_uses<Candidate>)
        built.backends.push_back(std::make_shared<detail::backend_model<Candidate>>(candidate));
    };
    detail::for_each_backend(backend, add);

    if constexpr (policies::compiles_source) built.sources = &policies::of_source::passes;
    if constexpr (policies::links_ltoir) built.ltoir = &policies::of_ltoir::passes;
    if constexpr (policies::groups_lto) built.groups = &policies::of_ltoir::groups;
    erased_ = detail::share(std::move(built));
  }

  basic_linker(const basic_linker&) = default;
  basic_linker& operator=(const basic_linker&) = default;

  result<linked_image> link(const inputs& code, const link_options& options = {}) const {
    return detail::link(*erased_, code.all_, options);
  }

  // Links on the linker's scheduler. Destroying the last copy of the handle cancels the link, and waits for it to stop.
  [[nodiscard]] pending<linked_image> link_async(const inputs& code, const link_options& options = {}) const {
    return detail::link_async(erased_, code.all_, options);
  }

  // One image for each target, in order. A repeated target is linked once.
  result<std::vector<linked_image>> link_each(const inputs& code, const std::vector<arch>& targets,
                                              const link_options& options = {}) const {
    return detail::link_each(*erased_, code.all_, targets, options);
  }

  // Does all that link() does before its backend runs, which includes compiling CUDA source.
  link_plan plan(const inputs& code, const link_options& options = {}) const {
    return detail::plan(*erased_, code.all_, options);
  }

  // Links one PTX. If it is too new for every tool, its version is lowered, with a warning.
  result<linked_image> make_loadable(const ptx& code, const link_options& options = {}) const {
    return detail::link(*erased_, {code}, options, detail::ptx_lowering::after_refusal);
  }

  // To ptx, ltoir or a relocatable cubin, without linking.
  result<compiled_source> compile(const cuda_source& source, code_kind output, const link_options& options = {}) const {
    return detail::compile(*erased_, source, output, options);
  }

  // These three do not initialise the driver, so the process can still fork.
  result<bool> needs_mvc() const { return detail::needs_mvc(*erased_); }
  result<ptx_isa> max_ptx_isa() const { return detail::max_ptx_isa(*erased_); }
  result<std::vector<arch>> supported_targets() const { return detail::supported_targets(*erased_); }

  const linker_config& config() const { return erased_->config; }

 private:
  std::shared_ptr<const detail::erased_linker> erased_;
};

JITWELD_END
