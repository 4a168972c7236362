// One type for every linker.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "jitweld/api/code_library.hpp"
#include "jitweld/api/compiled_source.hpp"
#include "jitweld/api/core/version.hpp"
#include "jitweld/api/linker_config.hpp"
#include "jitweld/api/pending.hpp"

JITWELD_BEGIN

// Cheap to copy and thread-safe. The members are those of basic_linker.
class any_linker {
 public:
  template <class Linker, std::enable_if_t<!std::is_same_v<Linker, any_linker>, int> = 0,
            class = decltype(&Linker::link_each)>
  any_linker(Linker held) : self_(std::make_shared<model<Linker>>(std::move(held))) {}
  // Moving copies it, so that a value which was moved from stays whole.
  any_linker(const any_linker&) = default;
  any_linker& operator=(const any_linker&) = default;

  result<linked_image> link(const code_library& code, const link_options& options = {}) const {
    return self_->link(code, options);
  }
  [[nodiscard]] pending<linked_image> link_async(const code_library& code, const link_options& options = {}) const {
    return self_->link_async(code, options);
  }
  result<std::vector<linked_image>> link_each(const code_library& code, const std::vector<arch>& targets,
                                              const link_options& options = {}) const {
    return self_->link_each(code, targets, options);
  }
  link_plan plan(const code_library& code, const link_options& options = {}) const {
    return self_->plan(code, options);
  }
  result<linked_image> make_loadable(const ptx& code, const link_options& options = {}) const {
    return self_->make_loadable(code, options);
  }
  result<compiled_source> compile(const cuda_source& source, code_kind output, const link_options& options = {}) const {
    return self_->compile(source, output, options);
  }
  result<bool> needs_mvc() const { return self_->needs_mvc(); }
  result<ptx_isa> max_ptx_isa() const { return self_->max_ptx_isa(); }
  result<std::vector<arch>> supported_targets() const { return self_->supported_targets(); }
  linker_config config() const { return self_->config(); }

 private:
  // A user's own linker class need not have link_async() and config().
  template <class Linker, class = void>
  struct has_async : std::false_type {};
  template <class Linker>
  struct has_async<Linker, std::void_t<decltype(&Linker::link_async), decltype(&Linker::config)>> : std::true_type {};

  struct base {
    virtual ~base() = default;
    virtual result<linked_image> link(const code_library&, const link_options&) const = 0;
    virtual result<std::vector<linked_image>> link_each(const code_library&, const std::vector<arch>&,
                                                        const link_options&) const = 0;
    virtual link_plan plan(const code_library&, const link_options&) const = 0;
    virtual result<linked_image> make_loadable(const ptx&, const link_options&) const = 0;
    virtual result<compiled_source> compile(const cuda_source&, code_kind, const link_options&) const = 0;
    virtual result<bool> needs_mvc() const = 0;
    virtual result<ptx_isa> max_ptx_isa() const = 0;
    virtual result<std::vector<arch>> supported_targets() const = 0;
    virtual pending<linked_image> link_async(const code_library&, const link_options&) const = 0;
    virtual linker_config config() const = 0;
  };

  template <class Linker>
  struct model final : base {
    explicit model(Linker given) : held(std::move(given)) {}
    result<linked_image> link(const code_library& code, const link_options& options) const override {
      return held.link(code, options);
    }
    result<std::vector<linked_image>> link_each(const code_library& code, const std::vector<arch>& targets,
                                                const link_options& options) const override {
      return held.link_each(code, targets, options);
    }
    link_plan plan(const code_library& code, const link_options& options) const override {
      return held.plan(code, options);
    }
    result<linked_image> make_loadable(const ptx& code, const link_options& options) const override {
      return held.make_loadable(code, options);
    }
    result<compiled_source> compile(const cuda_source& source, code_kind output,
                                    const link_options& options) const override {
      return held.compile(source, output, options);
    }
    result<bool> needs_mvc() const override { return held.needs_mvc(); }
    result<ptx_isa> max_ptx_isa() const override { return held.max_ptx_isa(); }
    result<std::vector<arch>> supported_targets() const override { return held.supported_targets(); }
    pending<linked_image> link_async(const code_library& code, const link_options& options) const override {
      if constexpr (has_async<Linker>::value) {
        return held.link_async(code, options);
      } else {
        auto task =
            std::make_shared<detail::task_of<linked_image>>([&](const cancellation&) { return link(code, options); });
        task->wait();
        return detail::access::make<pending<linked_image>>(std::move(task));
      }
    }
    linker_config config() const override {
      if constexpr (has_async<Linker>::value) return held.config();
      return {};
    }
    Linker held;
  };

  std::shared_ptr<const base> self_;
};

JITWELD_END
