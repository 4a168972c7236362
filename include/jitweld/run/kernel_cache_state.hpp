// What a kernel cache does on a miss: linking, loading, and the work that runs in the background.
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
#include <variant>

#include "jitweld/api/any_linker.hpp"
#include "jitweld/detail/code/symbols/compiler_names.hpp"
#include "jitweld/detail/work/background.hpp"
#include "jitweld/run/key_options.hpp"
#include "jitweld/run/load.hpp"
#include "jitweld/run/module_table.hpp"
#include "jitweld/run/shared_task.hpp"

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

// What `make` gives.
using module_source = std::variant<code_library, linked_image>;

// Thread-safe.
class kernel_cache_state {
 public:
  using maker = function_ref<result<module_source>()>;

  kernel_cache_state(const any_linker& linker, kernel_cache_options options)
      : modules_(options.capacity), linker_(linker), config_(linker.config()), options_(std::move(options)) {}
  kernel_cache_state(const kernel_cache_state&) = delete;
  kernel_cache_state& operator=(const kernel_cache_state&) = delete;
  ~kernel_cache_state() {
    std::unique_lock<std::mutex> lock(mutex_);
    is_closing_ = true;
    const std::list<background_work> work = std::exchange(work_, {});
    lock.unlock();
    stop(work);
  }

  // `of_key` may be null.
  result<shared_module> get(std::string_view text, const link_options* of_key, maker make) {
    const std::string identity = of_key == nullptr ? std::string() : identity_of(*of_key);
    module_key key{0, text, identity};
    const driver_tables* driver = driver_.peek();
    if (driver == nullptr || driver->launcher.context_id(nullptr, &key.context_id) != 0) {
      if (auto found = find_context(key); !found) return found.error();
    }
    if (auto found = modules_.find(key)) return access::make<shared_module>(std::move(found));
    return get_slowly(key, options_for(key, of_key == nullptr ? default_options() : *of_key), make);
  }

  pending<shared_module> get_async(std::string_view text, const link_options& of_key,
                                   std::function<result<module_source>()> make) {
    const std::string identity = identity_of(of_key);
    module_key key{0, text, identity};
    if (auto found = find_context(key); !found) return finished<shared_module>(found.error());
    if (auto found = modules_.find_for_thread(key))
      return finished<shared_module>(access::make<shared_module>(std::move(found)));

    const auto task = in_callers_context<shared_module>(
        [this, owned = owned_key(key), options = options_for(key, of_key), make = std::move(make)](
            const cancellation& stop) { return get_slowly(owned.view(), with_cancellation(options, stop), make); });
    const auto handle = std::make_shared<shared_task<shared_module>>(task);
    // A caller's own cancellation must not end the work of another.
    const std::shared_ptr<shared_task<shared_module>> other =
        start({task, owned_key(key), of_key.cancel ? nullptr : handle});
    if (other) modules_.count_hit();
    return access::make<pending<shared_module>>(other ? other : handle);
  }

  kernel_cache_counters counters() { return modules_.tally(); }

  // The host may destroy its contexts next, so no swap may enter one afterwards.
  void clear() {
    modules_.clear();
    stop(take_work([](const background_work& work) { return work.is_swap; }));
    tidy();
    unload_queue::of_process().unload_current();
  }

 private:
  struct driver_tables {
    driver_api api;
    driver_launch_api launcher;
  };

  struct background_work {
    std::shared_ptr<background_task> task;
    owned_key key;
    std::shared_ptr<shared_task<shared_module>> joinable;  // null if no other caller may share it
    bool is_swap = false;
  };

  result<void> find_context(module_key& key) {
    if (driver_.peek() == nullptr) {
      const result<driver_api> api = open_driver(config_.toolchain);
      const result<driver_launch_api> launcher = api ? open_driver<driver_launch_api>(config_.toolchain) : api.error();
      if (!launcher) return launcher.error();
      driver_.set(share(driver_tables{*api, *launcher}));
    }
    if (driver_.peek()->launcher.context_id(nullptr, &key.context_id) == 0) return {};
    return fail(error_kind::no_context,
                {"the kernel cache needs a CUDA context, and none is current on this thread. ", make_a_context, "."});
  }

  link_options options_for(const module_key& key, const link_options& of_key) const {
    link_options options = with_cache_options(of_key, options_.link);
    if (options.name.empty()) options.name = key.text;
    return options_.link.cancel ? with_cancellation(options, *options_.link.cancel) : options;
  }

  template <class T>
  std::shared_ptr<task_of<T>> in_callers_context(std::function<result<T>(const cancellation&)> work) {
    const driver_api& driver = driver_.peek()->api;
    return std::make_shared<task_of<T>>(
        [&driver, context = driver.context(), work = std::move(work)](const cancellation& stop) {
          const context_scope in_context(driver, context);
          return work(stop);
        });
  }

  // If work for the same key can be joined, this returns a handle of that, and starts nothing.
  std::shared_ptr<shared_task<shared_module>> start(const background_work& work) {
    std::unique_lock<std::mutex> lock(mutex_);
    if (is_closing_) return nullptr;
    for (const background_work& other : work_) {
      if (!work.joinable || !other.joinable || !(other.key.view() == work.key.view())) continue;
      if (auto joined = other.joinable->join()) return joined;
    }
    work_.push_back(work);
    lock.unlock();
    run_in_background(config_, *work.task);
    return nullptr;
  }

  static void stop(const std::list<background_work>& all) {
    for (const background_work& work : all) work.task->cancel();
    for (const background_work& work : all) work.task->wait();
  }

  std::list<background_work> take_work(function_ref<bool(const background_work&)> is_wanted) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::list<background_work> taken;
    for (auto next = work_.begin(); next != work_.end();) {
      const auto work = next++;
      if (is_wanted(*work)) taken.splice(taken.end(), work_, work);
    }
    return taken;
  }

  // Lets go of what the table and the finished tasks no longer need.
  void tidy() {
    take_work([](const background_work& work) { return work.task->is_done(); });
    modules_.release_removed();
  }

  result<shared_module> load_shared(const result<linked_image>& image) const {
    result<loaded_module> loaded = image ? load(*image, config_.toolchain) : image.error();
    if (!loaded) return loaded.error();
    return shared_module(std::move(*loaded));
  }

  result<shared_module> get_slowly(const module_key& key, link_options options, maker make) {
    std::optional<code_library> to_optimise;
    const auto link_and_load = [&]() -> result<shared_module> {
      const result<module_source> source = make();
      if (!source) return source.error();
      if (const auto* image = std::get_if<linked_image>(&*source)) return load_shared(*image);
      const code_library& code = *std::get_if<code_library>(&*source);
      if (!options_.tiered) return load_shared(linker_.link(code, options));
      options.quick = true;
      result<linked_image> image = linker_.link(code, options);
      options.quick = false;
      if (image && image->is_quick() && has_state(*image)) image = linker_.link(code, options);
      if (image && image->is_quick()) to_optimise = code;
      return load_shared(image);
    };
    result<shared_module> module = modules_.find_or_make(key, options.cancel, link_and_load);
    if (module && to_optimise) start_swap(key, *module, *to_optimise, options);
    tidy();
    return module;
  }

  // If the full link fails, the quick module stays.
  void start_swap(const module_key& key, const shared_module& quick, const code_library& code, link_options options) {
    options.cancel = options_.link.cancel;  // that of the call was for the quick link
    const std::weak_ptr<const loaded_module> watched = access::state(quick);
    const auto swap = [this, owned = owned_key(key), watched, code, options](const cancellation& stop) -> result<void> {
      const std::shared_ptr<const loaded_module> old = watched.lock();
      if (!old || !modules_.holds(owned.view(), old.get())) return {};
      const result<linked_image> image = linker_.link(code, with_cancellation(options, stop));
      if (!image || has_state(*image)) return {};
      if (const result<shared_module> fresh = load_shared(image)) modules_.swap(owned.view(), old.get(), *fresh);
      modules_.release_removed();
      return {};
    };
    start({in_callers_context<void>(swap), owned_key(key), nullptr, true});
  }

  module_table modules_;
  const any_linker linker_;
  const linker_config config_;
  const kernel_cache_options options_;
  lazy<driver_tables> driver_;
  std::mutex mutex_;
  std::list<background_work> work_;
  bool is_closing_ = false;
};

}  // namespace detail

JITWELD_END
