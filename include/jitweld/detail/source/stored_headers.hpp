// The precompiled headers that stay in the cache folder: finding one, using it, and dropping a bad one.
//
// They hold the host's pointers, so they are never taken from a store, a read-only folder or another user's folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jitweld/detail/cuda/calls/stored_header_call.hpp"
#include "jitweld/detail/cuda/workers/call_tool.hpp"
#include "jitweld/detail/os/stored_headers_folder.hpp"
#include "jitweld/detail/source/source_key.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr cuda_version first_nvrtc_that_precompiles = cuda(12, 8);

// The entries for one key. Their names end in NVRTC's address, "reads" or "unfit".
class stored_header {
 public:
  static std::uint64_t limit_of(const cache& kept) {
    return kept.directory().empty() ? 0 : access::state(kept)->options.precompiled_bytes;
  }

  // Under a limit above 0. Unset if they can be.
  static std::optional<std::string> why_unusable(const linker_config& config, const found_tool& nvrtc) {
    if (*nvrtc.version < first_nvrtc_that_precompiles) return cat({"that takes NVRTC ", first_nvrtc_that_precompiles});
    if (worker_program(config.toolchain).empty() || nvrtc.library.find_symbol != nullptr)
      return "that takes a worker process, and NVRTC's shared library";
    if (!os::can_fix_addresses()) return "the system refuses to start a process without address randomisation";
    const std::string folder = stored_headers_folder(config.cache.directory());
    if (os::make_private_directories(folder) != 0 || !os::status_of(config.cache.directory()).trusted ||
        !os::is_private(folder))
      return cat({folder, " is not this user's alone"});
    return std::nullopt;
  }

  // By the content of the headers, and by all that NVRTC compares. `flags` lack the seed. Unset if it has no key.
  static std::optional<stored_header> of(const linker_config& config, const found_tool& nvrtc,
                                         const source_texts& source, const include_scan& scan,
                                         const std::vector<std::string>& flags) {
    encoder settings;
    settings.text(source_prefix(source.text.view()).directives).text(os::directory_of(source.name)).texts(flags);
    settings.text(os::real_path(".")).text(build_of(config, nvrtc)).text(digest_of_headers(source, scan));
    for (const tree_ptr& tree : scan.trees) {
      const result<bytes> digest = tree->digest(config);
      if (!digest) return std::nullopt;
      settings.text(digest->view());
    }
    if (!scan.obstacle.empty() || scan.traits.forbids_precompiling || build_of(config, nvrtc).empty())
      return std::nullopt;
    return stored_header(config.cache, wide_digest(settings.take()));
  }

  std::string path(std::string_view ending) const { return cat({folder_, "/", key_, "-", ending}); }
  std::string unfit_path() const { return path(cat({"unfit", limit_})); }
  const std::string& folder() const { return folder_; }
  std::uint64_t limit() const { return limit_; }

  // What NVRTC read when a header was last made for this scan, which is incomplete.
  std::optional<header_reads> stored_reads() const {
    const result<bytes> file = os::read_file(path("reads/names"));
    if (!file) return std::nullopt;
    os::touch(path("reads"));
    decoder in(*file);
    header_reads reads;
    decode(in, reads);
    return in.finished() ? std::optional(std::move(reads)) : std::nullopt;
  }

  bool is_unfit() const { return os::status_of(unfit_path()).exists; }
  void set_unfit() const { os::make_private_directory(unfit_path()); }

  // It removes those that are not as they were written. The digest is remembered until the file changes.
  bool exists(const linker_config& config) const {
    bool has_good = false;
    for (const std::string& file : os::glob(folder_, cat({key_, "-*", stored_header_file}))) {
      const result<bytes> written = os::read_file(file + ".digest");
      const bool is_good = written && !written->empty() && written->view() == build_of(config, file, {});
      if (!is_good) os::remove_tree(os::directory_of(file));
      has_good = has_good || is_good;
    }
    return has_good;
  }

  // Unset if the source is to be compiled without it. The caller holds a slot.
  std::optional<result<tool_result>> compile(const tool_caller& caller, const found_tool& nvrtc, tool_call call) const {
    call.stored_header = {cat({folder_, "/", key_})};
    result<tool_result> made =
        call_in_worker(caller, worker_program(caller.config.toolchain), nvrtc, fixed_addresses, call);
    if (made && made->used_precompiled_header) {
      os::touch(path(made->nvrtc_address));
      return made;
    }
    if (!made && made.error().kind() == error_kind::cancelled) return made;
    const bool has_crashed = !made && made.error().kind() != error_kind::tool_missing;
    const bool was_refused = made && made->status == 0 && !made->nvrtc_address.empty();
    if (has_crashed || was_refused) {
      for (const std::string& file : os::glob(folder_, cat({key_, "-*", stored_header_file})))
        os::remove_tree(os::directory_of(file));
    }
    if (was_refused) set_unfit();
    return std::nullopt;
  }

 private:
  stored_header(const cache& kept, std::string key)
      : folder_(stored_headers_folder(os::real_path(kept.directory()))), key_(std::move(key)), limit_(limit_of(kept)) {}

  std::string folder_;
  std::string key_;
  std::uint64_t limit_;
};

}  // namespace detail

JITWELD_END
