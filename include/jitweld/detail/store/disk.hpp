// Cache entries as files.
#pragma once

#include <cerrno>
#include <cstdint>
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
  std::string path_of(const std::string& name) const {
    return cat({folder_, "/", name.substr(0, 2), "/", name, ".jw"});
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

 private:
  int write(const std::string& path, std::string_view entry) const {
    int cause = os::make_private_directories(folder());
    if (cause == 0 && !os::status_of(folder()).trusted) cause = EACCES;
    if (cause == 0) cause = os::make_private_directories(os::directory_of(path));
    // Counted first, so that what a killed writer leaves is counted too.
    const std::string blocks(blocks_of(entry.size()), '.');
    if (cause == 0) cause = os::write_file(usage_file(folder()), blocks, os::write_mode::append_private);
    if (cause == 0) cause = os::replace_file(path, entry, os::write_mode::create_private);
    if (cause == 0) os::touch(path);
    return cause;
  }

  std::uint64_t capacity_;
  cache_tally& tally_;
};

}  // namespace detail

JITWELD_END
