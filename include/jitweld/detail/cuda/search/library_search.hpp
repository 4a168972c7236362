// Finding a shared library, and binding its functions.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/detail/cuda/bindings/c_api.hpp"
#include "jitweld/detail/cuda/search/search.hpp"
#include "jitweld/detail/os/system_library.hpp"

JITWELD_BEGIN
namespace detail {

// A library's version, and the address of any function in it.
struct library_facts {
  std::optional<cuda_version> version;
  void* address = nullptr;
};

struct library_spec {
  tool which;
  std::vector<std::string> names;  // newest first
  std::string remedy;
  library_facts (*identify)(const found_tool&);
  bool in_toolkit = true;  // false: only the system's loader knows it
};

inline result<found_tool> open_library_tool(const std::string& candidate, const library_source& given,
                                            const library_spec& spec) {
  found_tool found;
  found.library = given;
  if (given.handle == nullptr && given.find_symbol == nullptr) {
    const os::default_environment guard;  // a library's constructors compute tables
    std::string why;
    const bool is_bare = candidate.find_first_of(os::path_separators) == npos;
    found.library.handle = is_bare ? os::open_system_library(candidate, why) : os::open_library(candidate, why);
    if (found.library.handle == nullptr)
      return error(error_kind::tool_missing, is_bare && os::means_absent(why) ? "" : why);
  }
  const library_facts facts = spec.identify(found);
  if (!facts.version) return error(error_kind::tool_missing, "it is a stub, or not this library");
  os::binary_facts binary = os::binary_at(facts.address);
  found.version = facts.version;
  found.found_as = binary.path;
  found.path = os::real_path(binary.path);
  found.file = os::status_of(found.path);
  found.build_id = std::move(binary.build_id);
  return found;
}

inline found_tool find_library(const toolchain& tools, const library_source& given, const library_spec& spec,
                               const std::string& first_root, version_judge fit_of) {
  tool_search search{spec.which, spec.names.back(), spec.remedy, {}, {}};
  if (spec.names.size() > 1) search.wanted += " or newer";

  const auto add_roots = [&](const std::vector<std::string>& roots) {
    for (const std::string& root : roots) {
      add_once(search.places, root);
      for (const std::string& name : spec.names)
        append(search.candidates, files_under({root}, os::library_folders(), name));
    }
  };

  if (!given.path.empty()) {
    search.only_at(given.path);
  } else if (given.handle != nullptr || given.find_symbol != nullptr) {
    search.places = search.candidates = {"the handle given"};
  } else {
    search_roots roots = spec.in_toolkit ? roots_of(tools) : search_roots{};
    roots.put_first(first_root);
    for (const std::string& name : spec.names) {
      if (!roots.exclusive && os::loaded_library(name) != nullptr) search.candidates.push_back(name);
    }
    add_roots(roots.preferred);
    if (!roots.exclusive) {
      append(search.candidates, spec.names);
      search.places.emplace_back("the system's loader");
    }
    add_roots(roots.fallback);
  }
  return choose(search, [&](const std::string& path) { return open_library_tool(path, given, spec); }, fit_of);
}

// Fills a table of functions from a library, and remembers the first that is missing.
class binder {
 public:
  explicit binder(const found_tool& from) : from_(from) {}

  template <class Function>
  void operator()(Function*& slot, const std::string& name) {
    slot = reinterpret_cast<Function*>(from_.symbol(name.c_str()));
    if (slot == nullptr && absent_.empty()) absent_ = name;
  }

  template <class... Arguments>
  void operator()(compiler_function<Arguments...>& slot, const std::string& name) {
    (*this)(slot.address, name);
  }

  template <class Table>
  result<Table> finish(Table table) const {
    if (!from_.version) return error(error_kind::tool_missing, from_.missing);
    if (absent_.empty()) return table;
    return fail(error_kind::tool_missing,
                {from_.path, " (CUDA ", *from_.version, ") has no ", absent_, ". Install a newer release."});
  }

 private:
  const found_tool& from_;
  std::string absent_;
};

}  // namespace detail
JITWELD_END
