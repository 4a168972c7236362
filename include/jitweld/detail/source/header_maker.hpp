// Making the precompiled headers that stay in the cache folder, one at a time, on a thread that no link waits for.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "jitweld/detail/source/stored_headers.hpp"

JITWELD_BEGIN
namespace detail {

// It owns all that it needs, since it outlives its link.
struct header_order {
  linker_config config;
  found_tool nvrtc;
  source_texts source;
  raw_flags raw;
  tool_call call;  // that compiled the whole source
  stored_header target;
  std::optional<stored_header> base;          // of the scan without `reads`, if that is incomplete
  std::shared_ptr<const header_reads> reads;  // null if it is complete
  std::string stamp;                          // of the headers

  bool are_headers_unchanged() const {
    const include_scan scan(config, nvrtc, source, raw);
    return !has_new_tree(config, scan) && stamp_of(reads ? scan.with(*reads) : scan) == stamp;
  }
};

// The source is cut after its first directives, and a declaration tells NVRTC that they end there.
inline tool_call call_that_makes(tool_call call, const std::string& folder) {
  const std::string_view text = call.inputs[0].content.view();
  const source_prefix prefix(text);
  const std::size_t size =
      prefix.rest.empty() ? text.size() : static_cast<std::size_t>(prefix.rest.data() - text.data());
  call.inputs[0].content = cat({text.substr(0, size), "\nstruct jitweld_end_of_prefix;\n"});
  call.name_expressions.clear();
  call.lists_headers = false;
  call.precompile = {{}, {}, prefix.lines};
  call.stored_header = {folder, true};
  return call;
}

inline void make_stored_header(const header_order& order) {
  constexpr std::uint64_t least_free_bytes = std::uint64_t{1} << 30;
  const stored_header& target = order.target;
  const os::folder_lock only_maker(target.folder());
  if (only_maker.is_taken() || os::free_bytes(target.folder()) < least_free_bytes) return;
  const os::temp_directory draft({target.folder()});
  if (draft.path().empty()) return;

  const link_options options;
  const result<tool_result> made =
      call_in_worker({order.config, options, order.source.name}, worker_program(order.config.toolchain), order.nvrtc,
                     fixed_addresses, call_that_makes(order.call, draft.path()));
  if (!made || made->nvrtc_address.empty() || !order.are_headers_unchanged()) return;
  const std::string file = cat({draft.path(), stored_header_file});
  const std::uint64_t size = os::status_of(file).size;
  if (!made->used_precompiled_header || size == 0 || size >= target.limit()) return target.set_unfit();

  const result<made_value> digest = digest_of_file(order.config, file, size);
  if (!digest || os::write_file(file + ".digest", digest->content.view(), os::write_mode::create_private) != 0) return;
  if (order.base) {
    encoder names;
    encode(names, *order.reads);
    os::make_private_directory(order.base->path("reads"));
    os::replace_file(order.base->path("reads/names"), names.take(), os::write_mode::create_private);
  }
  const std::string place = target.path(made->nvrtc_address);
  os::rename_file(draft.path(), place);
  os::touch(place);
  prune_stored_headers(order.config.cache.directory(), target.limit());
  // So that its first user need not digest it.
  target.exists(order.config);
}

// Thread-safe. What is still to be made when the process ends is lost.
class header_maker {
 public:
  explicit header_maker(header_maker* /*before_fork*/) {}

  static header_maker& of_process() {
    static const auto& all = *new per_process<header_maker>;
    return all.get();
  }

  void add(header_order order) {
    constexpr std::size_t most_orders = 8;
    // It takes no slot from a link, and uses nothing of the caller's that may be gone by then.
    const linker_config& given = order.config;
    order.config = {given.toolchain,
                    access::state(given.cache)->options.store ? without_store(given.cache) : given.cache,
                    {1},
                    nullptr,
                    scheduler(jobs_of(given) + 1)};
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto is_same = [&order](const header_order& other) { return other.target.path({}) == order.target.path({}); };
    if (orders_.size() == most_orders || any_of(orders_, is_same)) return;
    if (!is_running_) {
      os::thread_handle thread{};
      is_running_ = os::start_thread(run_, thread);
      if (!is_running_) return;
      os::detach_thread(thread);
    }
    orders_.push_back(std::move(order));
  }

  void wait_until_idle() {
    std::unique_lock<std::mutex> lock(mutex_);
    idle_.wait(lock, [this] { return !is_running_; });
  }

 private:
  static cache without_store(const cache& given) {
    cache_options options = access::state(given)->options;
    options.store = nullptr;
    return cache(options);
  }

  void run() {
    std::unique_lock<std::mutex> lock(mutex_);
    while (!orders_.empty()) {
      const header_order& next = orders_.front();
      lock.unlock();
      make_stored_header(next);
      lock.lock();
      orders_.pop_front();
    }
    is_running_ = false;
    idle_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable idle_;
  std::list<header_order> orders_;  // the first is being made
  std::function<void()> run_ = [this] { run(); };
  bool is_running_ = false;
};

}  // namespace detail

JITWELD_END
