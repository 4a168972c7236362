// A module with several owners, which is unloaded once nothing can run it any more.
#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "jitweld/run/loaded_module.hpp"
#include "jitweld/run/unloading.hpp"

JITWELD_BEGIN

namespace detail {

// Makes the graph an owner of a shared module. Returns a CUresult.
inline int give_to_graph(const module_state& module, CUgraph_st* graph) {
  using owner = std::shared_ptr<const loaded_module>;
  const driver_launch_api& api = *module.launcher;
  const auto release = [](void* held) { delete static_cast<owner*>(held); };
  auto held = std::make_unique<owner>(module.for_graphs.lock());
  if (!*held) return 0;
  CUuserObject_st* object = nullptr;
  if (const int status = api.make_user_object(&object, held.get(), release, 1, driver_launch_api::no_destructor_sync);
      status != 0)
    return status;
  static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): the user object owns it
  const int status = api.retain_user_object(graph, object, 1, driver_launch_api::move_reference);
  if (status != 0) api.release_user_object(object, 1);
  return status;
}

// There are two kinds of owner. A graph lets go on a thread of the driver's, at a time when the context may be gone, so
// that only queues the module. The host lets go while the context lives, so that may enter it and unload.
inline std::shared_ptr<const loaded_module> share_module(loaded_module module) {
  module_state& state = *access::state(module);
  std::shared_ptr<const loaded_module> for_graphs(
      new loaded_module(std::move(module)), [&state](const loaded_module* last) {
        state.forget_green_context();
        unload_queue::of_process().add(unload_queue::entry(std::shared_ptr<const loaded_module>(last), &state));
      });
  state.for_graphs = for_graphs;
  const loaded_module* const address = for_graphs.get();
  return {address, [held = std::move(for_graphs), where = module_context(state)](const loaded_module*) mutable {
            const module_scope in_context(where);
            held.reset();
            unload_queue::of_process().unload_current();
          }};
}

}  // namespace detail

// Cheap to copy and thread-safe. Its copies, its kernels and the graphs that hold its launches all keep the module
// loaded. It is unloaded after the last of them, and after the work that is queued in its context.
class shared_module {
 public:
  explicit shared_module(loaded_module module) : state_(detail::share_module(std::move(module))) {}
  shared_module(detail::access /*key*/, std::shared_ptr<const loaded_module> state) : state_(std::move(state)) {}

  // These are loaded_module's.
  result<loaded_kernel> kernel(std::string_view name) const { return state_->kernel_owned_by(state_, name); }
  result<CUfunc_st*> function(std::string_view name) const { return state_->function(name); }
  result<device_global> global(std::string_view name) const { return state_->global(name); }
  template <class T>
  result<T> read(std::string_view name) const {
    return state_->template read<T>(name);
  }
  template <class T>
  result<void> write(std::string_view name, const T& value) const {
    return state_->write(name, value);
  }
  CUmod_st* handle() const { return state_->handle(); }
  const linked_image& image() const { return state_->image(); }

  // Keeps the module loaded while this CUgraph lives, or any clone or executable graph that is made from it afterwards.
  // launch() does so itself; a raw launch or an explicit node needs this.
  result<void> keep_for(CUgraph_st* graph) const {
    const detail::module_state& module = *state_->state_;
    if (!module.launcher) return module.launcher.error();
    const detail::module_scope in_context(module);
    if (in_context.was_reset()) return detail::reset_error(module.image);
    const detail::relaxed_capture_scope spares_captures(module.launcher);
    const int status = graph == nullptr ? detail::driver_api::invalid_value : detail::give_to_graph(module, graph);
    if (status == 0) return {};
    return error(error_kind::launch_failed,
                 detail::cat({detail::image_text(module.image), " cannot be kept for the graph: ",
                              module.driver.status_text(status), ". Give a CUgraph, before it is instantiated."}),
                 status);
  }

 private:
  friend detail::access;
  std::shared_ptr<const loaded_module> state_;  // null once moved from
};

JITWELD_END
