// From the paths that NVRTC has read to the names that may have led it there.
//
// NVRTC tells a path as the folder in which it found the header, a slash, and the name exactly as it was written.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/calls/tool_call.hpp"
#include "jitweld/detail/source/header_reads.hpp"
#include "jitweld/detail/source/include_scan.hpp"

JITWELD_BEGIN
namespace detail {

class spelling_finder {
 public:
  // `system_folders` are those that the call searches after the user's.
  static header_reads find(const std::vector<std::string>& read, const include_scan& scan, const tool_call& call,
                           const std::vector<std::string>& system_folders) {
    spelling_finder finder;
    for (const std::string& folder : scan.folders()) finder.user_folders_.insert(plain(folder));
    for (const std::string& folder : system_folders) finder.system_folders_.insert(plain(folder));
    for (const std::string& flag : call.flags) {
      if (contains(flag, "-D") || contains(flag, "define-macro") || !starts_with(flag, "-")) finder.note_text(flag);
    }
    std::set<std::string> in_memory;
    for (const tool_input& text : call.inputs) {
      in_memory.insert(text.name);
      finder.folders_of_memory_.insert(plain(os::directory_of(text.name)));
      finder.note_text(text.content.view());
    }
    std::vector<std::string> files;
    for (const std::string& path : read) add_if(files, in_memory.count(path) == 0, path);
    for (const std::string& path : files) finder.note_file(path);
    for (const std::string& path : files) finder.add_spellings_of(path);
    for (const std::string& folder : scan.folders()) finder.add_aliases(folder, "", {});
    return std::move(finder.reads_);
  }

 private:
  using identity = std::pair<std::uint64_t, std::uint64_t>;
  using folder_set = std::set<std::string>;

  static identity identity_of(const os::file_status& status) { return {status.device, status.inode}; }
  static std::string plain(std::string_view folder) { return os::normal_path(cat({folder, "/."})); }

  // The ways to cut a path into a folder and a name, the longest name first.
  static std::vector<std::pair<std::string, std::string>> cuts_of(const std::string& path) {
    std::vector<std::pair<std::string, std::string>> cuts;
    if (!os::is_absolute(path)) cuts.emplace_back(plain("."), path);
    for (std::size_t at = path.find_first_of(os::path_separators); at != npos;
         at = path.find_first_of(os::path_separators, at + 1)) {
      if (!os::is_absolute(path.substr(at + 1))) cuts.emplace_back(plain(path.substr(0, at)), path.substr(at + 1));
    }
    return cuts;
  }

  static bool lies_in(const folder_set& folders, const std::string& path) {
    return any_of(cuts_of(path), [&folders](const auto& cut) { return folders.count(cut.first) != 0; });
  }

  // Keeps the lines from which a macro could take a path.
  void note_text(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      const bool is_comment = trim(line).find_first_of("/*") == 0 && !contains(line, "\\");
      if (!is_comment && contains(line, "/") && !contains(line, "include <") && !contains(line, "include \""))
        lines_with_paths_.append(line) += '\n';
    }
  }

  void note_file(const std::string& path) {
    if (lies_in(system_folders_, path) && !lies_in(user_folders_, path)) return;
    folders_of_files_.insert(plain(os::directory_of(path)));
    if (const result<bytes> text = os::read_file(path)) note_text(text->view());
    std::string step = os::real_path(path);
    while (on_the_way_.insert(identity_of(os::status_of(step))).second) step = os::directory_of(step);
  }

  // By its first folder, since macros may put the rest together.
  bool may_be_spelt_whole(const std::string& path) {
    const std::size_t end = path.find('/', 1);
    const auto [known, is_new] = is_mentioned_.try_emplace(path.substr(0, end == npos ? npos : end + 1));
    if (is_new) known->second = contains(lines_with_paths_, known->first);
    return known->second;
  }

  void add_spellings_of(const std::string& path) {
    const bool is_of_user = lies_in(user_folders_, path);
    const bool is_of_system = !is_of_user && lies_in(system_folders_, path);
    const bool is_in_folder = is_of_user || is_of_system;
    for (const auto& [folder, name] : cuts_of(path)) {
      const bool is_searched = user_folders_.count(folder) != 0 || system_folders_.count(folder) != 0 ||
                               folders_of_files_.count(folder) != 0 ||
                               (!is_in_folder && folders_of_memory_.count(folder) != 0);
      if (is_searched) reads_.spellings.insert(name);
    }
    if (is_of_system) return;
    (is_of_user && !may_be_spelt_whole(path) ? reads_.paths : reads_.spellings).insert(path);
  }

  // NVRTC does not list an include that #pragma once has skipped. It may have had any name that leads to such a file.
  void add_aliases(const std::string& folder, const std::string& prefix, std::set<identity> entered) {
    if (!entered.insert(identity_of(os::status_of(folder))).second) return;
    for (const std::string& name : os::list_directory(folder)) {
      const std::string path = cat({folder, "/", name});
      const os::file_status status = os::status_of(path);
      if (!status.exists || on_the_way_.count(identity_of(status)) == 0) continue;
      if (status.is_directory) {
        add_aliases(path, cat({prefix, name, "/"}), entered);
      } else {
        reads_.spellings.insert(prefix + name);
      }
    }
  }

  folder_set user_folders_;
  folder_set system_folders_;
  folder_set folders_of_files_;    // beside which a quoted name is sought
  folder_set folders_of_memory_;   // the same, for the source and the headers in memory
  std::set<identity> on_the_way_;  // the user's files that were read, and the folders above them
  std::string lines_with_paths_;
  std::map<std::string, bool> is_mentioned_;
  header_reads reads_;
};

}  // namespace detail

JITWELD_END
