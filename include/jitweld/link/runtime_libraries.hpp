// Deciding which runtime libraries a link needs, the vendor's libcudadevrt.a among them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jitweld/inspect/read_symbols.hpp"
#include "jitweld/link/device_runtime.hpp"
#include "jitweld/link/diagnose.hpp"
#include "jitweld/link/prepare.hpp"

JITWELD_BEGIN
namespace detail {

// Opens runtime libraries into a closure, each once.
class runtime_resolver {
 public:
  runtime_resolver(closure& all, const pipeline& linker, const preparer& preparing, const link_job& job)
      : all_(all), linker_(linker), preparing_(preparing), job_(job) {}

  // Those that inputs are marked as needing, but for the device runtime, which depends on the route.
  result<void> open_marked() {
    for (std::size_t i = 0; i < all_.inputs().size(); ++i) {
      const listed_input input = all_.inputs()[i];
      for (const std::string& name : input.code->needed_libraries) {
        if (is_listed(all_.opened(), name)) continue;
        if (const library_ptr found = unopened_named(name)) {
          if (auto opened = all_.open(found); !opened) return opened;
        } else if (name == device_runtime_name) {
          marked_for_device_runtime_ = input.name;
        } else {
          return fail(error_kind::bad_input,
                      {input.name, " needs the runtime library '", name, "', which is not among the inputs. Add it."});
        }
      }
    }
    return {};
  }

  // The libraries to add for these undefined names; none if nothing can help.
  result<vector<library_ptr>> suppliers(const std::vector<std::string>& names, cuda_version linker) const {
    const bool has_device_runtime = is_listed(all_.opened(), device_runtime_name);
    if (!has_device_runtime && !marked_for_device_runtime_.empty())
      return device_runtime(linker, marked_for_device_runtime_);
    offers known = offers_for(names);
    if (names.empty() || !known.found.empty()) return std::move(known.found);

    std::string launcher;
    for (const std::string& name : known.left) {
      if (launcher.empty() && is_device_runtime_symbol(name)) launcher = quoted_symbol(name);
    }
    const bool may_launch = !launcher.empty() || (known.unreadable.empty() && is_listed(known.left, any_name));
    if (!may_launch || has_device_runtime) return std::move(known.unreadable);
    result<vector<library_ptr>> library = device_runtime(linker, launcher);
    if (library || (!launcher.empty() && known.unreadable.empty())) return library;
    return std::move(known.unreadable);
  }

  // The libraries that define what a finished link left to the driver, such as malloc.
  vector<library_ptr> replacements(const bytes& cubin) const {
    if (unopened().empty()) return {};
    const result<symbol_table> table = read_cubin_symbols({}, cubin.view());
    std::vector<std::string> left;
    for (std::size_t i = 0; table && i < table->symbols.size(); ++i) {
      const symbol& one = table->symbols[i];
      if (!one.defined && one.binding == symbol_binding::strong && is_code_symbol(one.kind)) left.push_back(one.name);
    }
    return offers_for(left).found;
  }

 private:
  struct offers {
    vector<library_ptr> found;       // each is the first to define one of the names
    vector<library_ptr> unreadable;  // these may define any
    std::vector<std::string> left;   // the names that none was seen to define
  };

  offers offers_for(const std::vector<std::string>& names) const {
    offers known{{}, {}, names};
    if (names.empty()) return known;
    for (const library_ptr& library : unopened()) {
      const shared<const hash_set> offered = symbols_of(library);
      if (!offered || is_listed(names, any_name)) known.unreadable.push_back(library);
      std::vector<std::string> left;
      for (const std::string& name : known.left) {
        if (!offered || !offered->has(name)) left.push_back(name);
      }
      if (left.size() != known.left.size()) known.found.push_back(library);
      known.left = std::move(left);
    }
    return known;
  }

  result<vector<library_ptr>> device_runtime(cuda_version linker, std::string_view needed_for) const {
    const result<library_ptr> library = find_device_runtime(linker_.config.toolchain, linker, needed_for);
    if (!library) return library.error();
    return vector<library_ptr>{*library};
  }

  library_ptr unopened_named(std::string_view name) const {
    for (const library_ptr& library : unopened()) {
      if (library->runtime_name == name) return library;
    }
    return nullptr;
  }

  // Of two with one name, the first.
  vector<library_ptr> unopened() const {
    vector<library_ptr> closed;
    std::vector<std::string> taken = all_.opened();
    for (const library_ptr& library : all_.on_demand()) {
      if (is_listed(taken, library->runtime_name)) continue;
      taken.push_back(library->runtime_name);
      closed.push_back(library);
    }
    return closed;
  }

  // Null if they cannot be read. A library with a fault counts as such, so the fault shows only if it is needed.
  shared<const hash_set> symbols_of(const library_ptr& library) const {
    hash_set names;
    if (library->is_function) {
      names.add(library->runtime_name);
      return share(std::move(names));
    }
    closure content;
    if (!content.open(library)) return nullptr;
    const result<prepared_inputs> prepared = preparing_.prepare(content.inputs(), [] { return false; });
    if (!prepared) return nullptr;
    entry_opener opener;
    for (const prepared_unit& unit : prepared->units) {
      const result<entry> code =
          select_entry(unit, job_.target, {{code_kind::ptx, code_kind::cubin}, never, {}}, opener);
      if (!code) return nullptr;
      const result<shared<const symbol_table>> table = read_symbols(unit.name, *code);
      if (!table || !*table) return nullptr;
      for (const symbol& one : (*table)->symbols) {
        if (one.defined && one.binding != symbol_binding::local) names.add(one.name);
      }
    }
    return share(std::move(names));
  }

  closure& all_;
  const pipeline& linker_;
  const preparer& preparing_;
  const link_job& job_;
  std::string marked_for_device_runtime_;  // the input that is
};

}  // namespace detail

JITWELD_END
