// A folder of library headers, known as a whole.
//
// CCCL computes the names of some of its includes, so no scan of it is complete.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/os/path.hpp"
#include "jitweld/detail/source/bundle.hpp"
#include "jitweld/detail/store/cached.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

// The files as they were when it was made. Thread-safe.
class header_tree {
 public:
  header_tree(const linker_config& config, std::string folder) : folder_(std::move(folder)) {
    std::set<std::pair<std::uint64_t, std::uint64_t>> entered;  // links may form a cycle
    encoder listing;
    for (std::vector<std::string> level{""}; !level.empty();) {
      std::vector<std::vector<std::pair<std::string, os::file_status>>> found(level.size());
      (void)parallel_for(config, level.size(), [&](std::size_t i) -> result<void> {
        const int earlier = std::exchange(os::last_shortage(), 0);
        std::vector<std::string> names = os::list_directory(folder_ + level[i]);
        std::sort(names.begin(), names.end());
        for (const std::string& name : names) {
          std::string file = cat({level[i], "/", name});
          const os::file_status status = os::status_of(folder_ + file);
          found[i].emplace_back(std::move(file), status);
        }
        if (std::exchange(os::last_shortage(), earlier) != 0) found[i].emplace_back();
        return {};
      });
      level.clear();
      for (const auto& entries : found) {
        for (const auto& [file, status] : entries) {
          is_whole_ = is_whole_ && !file.empty();
          // Python fills these when it imports a wheel.
          if (status.is_directory && !ends_with(file, "/__pycache__") &&
              entered.emplace(status.device, status.inode).second)
            level.push_back(file);
          if (!status.is_regular) continue;
          files_.push_back(file);
          identities_.emplace_back(status.device, status.inode);
          listing.text(file).text(os::stamp_of(status));
        }
      }
    }
    std::sort(identities_.begin(), identities_.end());
    stamp_ = wide_digest(folder_ + listing.take());
  }

  const std::string& folder() const { return folder_; }
  const std::vector<std::string>& files() const { return files_; }  // each starts with a slash
  bool is_whole() const { return is_whole_; }                       // false if a lack of descriptors hid some
  // By whatever path the file was reached.
  bool holds(const os::file_status& file) const {
    return std::binary_search(identities_.begin(), identities_.end(), std::pair(file.device, file.inode));
  }

  // It changes with any write, and differs between machines.
  const std::string& stamp() const { return stamp_; }

  // Of the files' names and content.
  result<bytes> digest(const linker_config& config) const {
    return summary(
        config, "header digest", digest_,
        [](const std::string& file, const bytes& content) { return wide_digest(file) + wide_digest(content.view()); },
        wide_digest);
  }

  // The first components of what it includes from the search path, each between line ends. A file or a folder of such
  // a name in a user's folder may be read in place of the tree's.
  result<bytes> included_names(const linker_config& config) const {
    const auto of_file = [this](const std::string& file, const bytes& content) {
      std::string names;
      for (const include_line& line : include_list(content.view()).lines) {
        if (!line.is_quoted || !os::status_of(cat({os::directory_of(folder_ + file), "/", line.spelling})).exists)
          names += cat({before(line.spelling, "/"), "\n"});
      }
      return names;
    };
    return summary(config, "included names", included_names_, of_file, [](std::string_view all) {
      const std::vector<std::string_view> names = split(all, '\n');
      const std::set<std::string> distinct(names.begin(), names.end());
      return cat({"\n", join({distinct.begin(), distinct.end()}, "\n"), "\n"});
    });
  }

 private:
  // Reads every file, unless this object or the cache has the answer.
  result<bytes> summary(const linker_config& config, std::string_view what, const lazy<bytes>& known,
                        function_ref<std::string(const std::string&, const bytes&)> of_file,
                        std::string (*combine)(std::string_view)) const {
    if (known.get()) return *known.get();
    const auto make = [&]() -> result<made_value> {
      std::vector<std::string> parts(files_.size());
      const result<void> read = parallel_for(config, files_.size(), [&](std::size_t i) -> result<void> {
        const result<bytes> content = os::read_file(folder_ + files_[i]);
        if (!content) return content.error();
        parts[i] = of_file(files_[i], *content);
        return {};
      });
      if (!read) return read.error();
      return made_value{combine(join(parts, ""))};
    };
    const cache_key key{encoder().text(what).text(stamp_).take(), {}};
    if (!config.cache.enabled()) {
      const result<made_value> value = make();
      return value ? result<bytes>(*known.set(share(value->content))) : value.error();
    }
    const result<bytes> value = state_of(config.cache).fetch(key, key.digest(), make, {{}, nullptr, false});
    return value ? *known.set(share(*value)) : value;
  }

  std::string folder_;
  std::vector<std::string> files_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> identities_;  // the device and inode of each file; sorted
  bool is_whole_ = true;
  std::string stamp_;
  lazy<bytes> digest_;
  lazy<bytes> included_names_;
};

using tree_ptr = std::shared_ptr<const header_tree>;

}  // namespace detail

JITWELD_END
