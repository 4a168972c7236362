// Cache entries as files.
#pragma once

#include <cerrno>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "jitweld/api/cache.hpp"
#include "jitweld/api/core/cache_store.hpp"

JITWELD_BEGIN
namespace detail {

class read_only_folder : public cache_store {
 public:
  explicit read_only_folder(std::string folder) : folder_(std::move(folder)) {}

  std::optional<bytes> load(const std::string& name) override {
    const std::string path = path_of(name);
    if (!os::status_of(path).is_regular || !os::status_of(folder_).trusted) return std::nullopt;
    result<bytes> entry = os::read_file(path);
    return entry ? std::optional(std::move(*entry)) : std::nullopt;
  }

  bool save(const std::string& /*name*/, std::string_view /*entry*/) override { return true; }

 protected:
  const std::string& folder() const { return folder_; }
  std::string path_of(const std::string& name, std::string_view suffix = ".jw") const {
    return cat({folder_, "/", name.substr(0, 2), "/", name, suffix});
  }

 private:
  std::string folder_;
};

class disk_store final : public read_only_folder {
 public:
  disk_store(std::string folder, std::uint64_t capacity, cache_tally& tally)
      : read_only_folder(std::move(folder)), capacity_(capacity), tally_(tally) {}

  std::optional<bytes> load(const std::string& name) override {
    std::optional<bytes> entry = read_only_folder::load(name);
    if (entry) os::touch(path_of(name));
    return entry;
  }

  bool save(const std::string& name, std::string_view entry) override {
    if (blocks_of(entry.size()) * usage_block > capacity_) return true;
    const int cause = write(path_of(name), entry);
    tally_.save_fault = cause;
    // Down to four fifths, so that scans stay rare.
    if (os::status_of(folder()).trusted && bytes_used_in(folder()) > capacity_)
      tally_.disk_evictions += prune_folder(folder(), capacity_ / 5 * 4, 1).removed;
    return cause == 0;
  }

  // A claim is a lock on a file beside the entry, and the file's time is that of its last renewal.
  claim_answer try_claim(const std::string& name, std::chrono::milliseconds lease) override {
    const std::string path = path_of(name, claim_suffix);
    if (make_folders_for(path) != 0) return claim_answer::unavailable;
    auto file = std::make_unique<os::file_lock>(path);
    if (file->is_taken()) return has_expired(path, lease) ? claim_answer::unavailable : claim_answer::taken;
    if (!file->is_held()) {
      os::remove_file(path);
      return claim_answer::unavailable;
    }
    os::touch(path);
    const std::lock_guard<std::mutex> lock(mutex_);
    claims_.emplace(name, std::move(file));
    return claim_answer::granted;
  }

  void renew_claim(const std::string& name, std::chrono::milliseconds /*lease*/) noexcept override {
    os::touch(path_of(name, claim_suffix));
  }

  void release_claim(const std::string& name) noexcept override {
    os::remove_file(path_of(name, claim_suffix));
    const std::lock_guard<std::mutex> lock(mutex_);
    claims_.erase(name);
  }

 private:
  // A time far ahead counts too, so that a host with a wrong clock cannot hold the others up.
  static bool has_expired(const std::string& path, std::chrono::milliseconds lease) {
    const os::file_status file = os::status_of(path);
    const std::chrono::nanoseconds renewed(static_cast<std::int64_t>(file.modified_ns));
    return file.exists && std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - renewed) > lease;
  }

  int make_folders_for(const std::string& path) const {
    int cause = os::make_private_directories(folder());
    if (cause == 0 && !os::status_of(folder()).trusted) cause = EACCES;
    return cause == 0 ? os::make_private_directories(os::directory_of(path)) : cause;
  }

  int write(const std::string& path, std::string_view entry) const {
    int cause = make_folders_for(path);
    // Counted first, so that what a killed writer leaves is counted too.
    const std::string blocks(blocks_of(entry.size()), '.');
    if (cause == 0) cause = os::write_file(usage_file(folder()), blocks, os::write_mode::append_private);
    if (cause == 0) cause = os::replace_file(path, entry, os::write_mode::create_private);
    if (cause == 0) os::touch(path);
    return cause;
  }

  std::uint64_t capacity_;
  cache_tally& tally_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<os::file_lock>> claims_;
};

}  // namespace detail

JITWELD_END
