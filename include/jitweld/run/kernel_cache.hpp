// Loaded modules by the engine's own keys: the hot path from a query to its kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/api/any_linker.hpp"
#include "jitweld/detail/code/symbols/compiler_names.hpp"
#include "jitweld/detail/work/background.hpp"
#include "jitweld/run/load.hpp"
#include "jitweld/run/module_table.hpp"

JITWELD_BEGIN

struct kernel_cache_options {
  std::size_t capacity = 256;  // modules, over all contexts
  link_options link = {};      // for every link; without a target, each context's device gives its own
  // Serve a quick link at once, and swap in the optimised one when it is ready. A module with variables or hooks is
  // never swapped, and so is linked in full from the start.
  bool tiered = false;
};

namespace detail {

// Whether a second instance of the module could behave otherwise than the first.
inline bool has_state(const linked_image& image) {
  const auto is_stateless = [](const symbol& one) {
    // libcu++, CUB and Thrust have many empty objects.
    const auto is_in = [name = source_name_of(one.name)](std::string_view scope) { return starts_with(name, scope); };
    return is_copyable(one) || starts_with(one.name, "$str") ||
           (is_initial_value(one) && one.binding == symbol_binding::weak) ||
           (one.size == 1 && (is_in("cuda::") || is_in("cub::") || is_in("thrust::")));
  };
  const result<image_contents> contents = contents_of(image);
  return !access::state(image)->hooks.empty() || !contents ||
         !std::all_of(contents->variables.begin(), contents->variables.end(), is_stateless);
}

// Thread-safe.
class kernel_cache_state {
 public:
  using maker = function_ref<result<code_library>()>;

  kernel_cache_state(const any_linker& linker, kernel_cache_options options)
      : modules(options.capacity), linker_(linker), config_(linker.config()), options_(std::move(options)) {}
  kernel_cache_state(const kernel_cache_state&) = delete;
  kernel_cache_state& operator=(const kernel_cache_state&) = delete;
  ~kernel_cache_state() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_closing_ = true;
    const std::list<std::shared_ptr<background_task>> tasks = std::exchange(tasks_, {});
    lock.unlock();
    for (const auto& task : tasks) task->cancel();
    for (const auto& task : tasks) task->wait();
  }

  result<shared_module> get(std::string_view text, maker make, const cancellation* stop = nullptr) {
    module_key key{0, text};
    const driver_tables* driver = driver_.peek();
    if (driver == nullptr || driver->launcher.context_id(nullptr, &key.context_id) != 0) {
      const result<module_key> first = key_in_context(text);
      if (!first) return first.error();
      key = *first;
    }
    if (auto found = modules.find(key)) return access::make<shared_module>(std::move(found));
    return get_slowly(key, make, stop == nullptr ? options_.link : with_cancellation(options_.link, *stop));
  }

  pending<shared_module> get_async(std::string_view text, std::function<result<code_library>()> make) {
    const result<module_key> key = key_in_context(text);
    const std::shared_ptr<const loaded_module> known = key ? modules.find(*key) : nullptr;
    if (key && !known) {
      return access::make<pending<shared_module>>(
          start<shared_module>([this, owned = std::string(text), make = std::move(make)](const cancellation& stop) {
            return get(owned, make, &stop);
          }));
    }
    auto done = std::make_shared<task_of<shared_module>>([&](const cancellation&) {
      return known ? result<shared_module>(access::make<shared_module>(known)) : key.error();
    });
    done->wait();
    return access::make<pending<shared_module>>(std::move(done));
  }

  // Lets go of what the table and the finished tasks no longer need.
  void tidy() {
    std::list<std::shared_ptr<background_task>> finished;
    std::unique_lock<std::mutex> lock(mutex_);
    for (auto at = tasks_.begin(); at != tasks_.end();) {
      const auto task = at++;
      if ((*task)->is_done()) finished.splice(finished.end(), tasks_, task);
    }
    lock.unlock();
    finished.clear();
    modules.release_removed();
  }

  module_table modules;

 private:
  struct driver_tables {
    driver_api api;
    driver_launch_api launcher;
  };

  result<module_key> key_in_context(std::string_view text) {
    if (driver_.peek() == nullptr) {
      const result<driver_api> api = open_driver(config_.toolchain);
      const result<driver_launch_api> launcher = api ? open_driver<driver_launch_api>(config_.toolchain) : api.error();
      if (!launcher) return launcher.error();
      driver_.set(share(driver_tables{*api, *launcher}));
    }
    module_key key{0, text};
    if (driver_.peek()->launcher.context_id(nullptr, &key.context_id) == 0) return key;
    return fail(error_kind::no_context,
                {"the kernel cache needs a CUDA context, and none is current on this thread. ", make_a_context, "."});
  }

  // The work runs in the caller's context.
  template <class T>
  std::shared_ptr<task_of<T>> start(std::function<result<T>(const cancellation&)> work) {
    const driver_api& driver = driver_.peek()->api;
    auto task = std::make_shared<task_of<T>>(
        [&driver, context = driver.context(), work = std::move(work)](const cancellation& stop) {
          const context_scope in_context(driver, context);
          return work(stop);
        });
    std::unique_lock<std::mutex> lock(mutex_);
    if (is_closing_) return task;
    tasks_.push_back(task);
    lock.unlock();
    run_in_background(config_, *task);
    return task;
  }

  result<shared_module> load_shared(const result<linked_image>& image) const {
    result<loaded_module> loaded = image ? load(*image, config_.toolchain) : image.error();
    if (!loaded) return loaded.error();
    return shared_module(std::move(*loaded));
  }

  result<shared_module> get_slowly(const module_key& key, maker make, link_options options) {
    if (options.name.empty()) options.name = key.text;
    std::optional<code_library> to_optimise;
    const auto link_and_load = [&]() -> result<shared_module> {
      const result<code_library> code = make();
      if (!code) return code.error();
      if (!options_.tiered) return load_shared(linker_.link(*code, options));
      options.quick = true;
      result<linked_image> image = linker_.link(*code, options);
      options.quick = false;
      if (image && image->is_quick() && has_state(*image)) image = linker_.link(*code, options);
      if (image && image->is_quick()) to_optimise = *code;
      return load_shared(image);
    };
    result<shared_module> module = modules.find_or_make(key, options.cancel, link_and_load);
    if (module && to_optimise) start_swap(key, *module, *to_optimise, options.name);
    tidy();
    return module;
  }

  // If the full link fails, the quick module stays.
  void start_swap(const module_key& key, const shared_module& quick, const code_library& code,
                  const std::string& name) {
    const std::weak_ptr<const loaded_module> watched = access::state(quick);
    start<void>([this, context_id = key.context_id, text = std::string(key.text), watched, code,
                 name](const cancellation& stop) -> result<void> {
      const std::shared_ptr<const loaded_module> old = watched.lock();
      if (!old || !modules.holds({context_id, text}, old.get())) return {};
      link_options options = with_cancellation(options_.link, stop);
      options.name = name;
      options.quick = false;
      const result<linked_image> image = linker_.link(code, options);
      if (!image || has_state(*image)) return {};
      if (const result<shared_module> fresh = load_shared(image)) modules.swap({context_id, text}, old.get(), *fresh);
      modules.release_removed();
      return {};
    });
  }

  const any_linker linker_;
  const linker_config config_;
  const kernel_cache_options options_;
  lazy<driver_tables> driver_;
  std::mutex mutex_;
  std::list<std::shared_ptr<background_task>> tasks_;
  bool is_closing_ = false;
};

template <class Code>
result<code_library> as_library(const Code& code) {
  return code_library{code};
}
inline result<code_library> as_library(const code_library& code) { return code; }
inline result<code_library> as_library(const result<code_library>& code) { return code; }

}  // namespace detail

// Thread-safe. Each context has its own module for a key; the least recently used goes first. Destroying the cache
// cancels its background work and waits for it. Destroy or clear it before the contexts that it has served.
class kernel_cache {
 public:
  explicit kernel_cache(const any_linker& with, kernel_cache_options options = {})
      : state_(std::make_unique<detail::kernel_cache_state>(with, std::move(options))) {}

  // The module for this key in the current context. On a miss it calls `make`, with no lock held, and links and loads
  // the code_library, the result<code_library> or the one input that it returns. A failure is not kept.
  template <class Make>
  result<shared_module> get(std::string_view key, Make&& make) const {
    return state_->get(key, [&make] { return detail::as_library(make()); });
  }

  // The same on the linker's scheduler, with a copy of `make`. The work goes on if the handle is dropped.
  template <class Make>
  pending<shared_module> get_async(std::string_view key, Make make) const {
    return state_->get_async(key, [make = std::move(make)]() mutable { return detail::as_library(make()); });
  }

  kernel_cache_counters counters() const { return state_->modules.tally(); }

  // A module that a caller still holds stays loaded until it is released.
  void clear() const {
    state_->modules.clear();
    state_->tidy();
    detail::retired_modules::of_process().unload();
  }

 private:
  std::unique_ptr<detail::kernel_cache_state> state_;  // null once moved from
};

JITWELD_END
