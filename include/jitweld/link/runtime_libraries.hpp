// Deciding which runtime libraries a link needs, the vendor's libcudadevrt.a among them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "jitweld/link/checked_link.hpp"

JITWELD_BEGIN
namespace detail {

inline constexpr const char* device_runtime_name = "cudadevrt";

inline bool is_device_runtime_symbol(std::string_view name) {
  return starts_with(name, "__cudaCDP") ||
         (starts_with(name, "cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z');
}

inline cuda_version producer_of(const input& archive) {
  const result<outline> found = read_outline(archive.name, archive.content);
  if (!found || found->units.empty()) return never;
  for (const entry& one : found->units[0].entries) {
    if (one.kind == code_kind::ptx) return first_release_with(one.ptx_version).value_or(never);
  }
  return {};
}

// The one from the toolkit of the tool that links; failing that, the newest that is no newer.
inline result<library_ptr> find_device_runtime(const toolchain& tools, cuda_version linker,
                                               std::string_view needed_for) {
  search_roots roots = roots_of(tools);
  for (const std::string& path : access::state(tools)->found_paths()) {
    if (!roots.exclusive) roots.preferred.insert(roots.preferred.begin(), root_of(path));
  }
  std::optional<archive> best;
  cuda_version best_version{};
  for (const std::string& path : files_under(roots.all(), os::library_folders(), os::device_runtime_library)) {
    const result<bytes> content = os::read_file(path);
    if (!content) continue;
    const archive candidate(os::device_runtime_library, *content);
    const cuda_version version = producer_of(*input_of(candidate));
    if (!best || (version <= linker && (best_version > linker || version > best_version))) {
      best = candidate;
      best_version = version;
    }
    if (best_version == linker) break;
  }
  if (best) return access::state(runtime_library(device_runtime_name, {*best}));
  return fail(error_kind::tool_missing,
              {needed_for, " needs ", os::device_runtime_library, ", which was not found in: ", join(roots.all()),
               ". Install conda's cuda-cudart-static or pip's nvidia-cuda-runtime, or give it as an input."});
}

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
        const std::vector<library_ptr> closed = unopened();
        const auto found =
            std::find_if(closed.begin(), closed.end(), [&name](auto& one) { return one->runtime_name == name; });
        if (found != closed.end()) {
          if (auto opened = all_.open(*found); !opened) return opened;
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
  result<std::vector<library_ptr>> suppliers(const std::vector<std::string>& names, cuda_version linker) const {
    std::vector<library_ptr> found;
    if (!is_listed(all_.opened(), device_runtime_name) && !marked_for_device_runtime_.empty()) {
      const result<library_ptr> library =
          find_device_runtime(linker_.config.toolchain, linker, marked_for_device_runtime_);
      if (!library) return library.error();
      found.push_back(*library);
    }
    if (names.empty() || !found.empty()) return found;

    std::vector<library_ptr> unreadable;
    std::vector<std::string> left = names;
    for (const library_ptr& library : unopened()) {
      const std::optional<std::vector<std::string>> offered = symbols_of(library);
      if (!offered || is_listed(names, any_name)) unreadable.push_back(library);
      const auto rest =
          std::remove_if(left.begin(), left.end(), [&](auto& name) { return offered && is_listed(*offered, name); });
      if (rest != left.end()) found.push_back(library);
      left.erase(rest, left.end());
    }
    if (!found.empty()) return found;
    const auto launches = std::find_if(left.begin(), left.end(), is_device_runtime_symbol);
    const bool may_launch = launches != left.end() || (unreadable.empty() && is_listed(left, any_name));
    if (!may_launch || is_listed(all_.opened(), device_runtime_name)) return unreadable;
    const result<library_ptr> library =
        find_device_runtime(linker_.config.toolchain, linker, launches == left.end() ? "" : quoted_symbol(*launches));
    if (library) return std::vector<library_ptr>{*library};
    if (launches != left.end() && unreadable.empty()) return library.error();
    return unreadable;
  }

  // The libraries that define what a finished link left to the driver, such as malloc.
  std::vector<library_ptr> replacements(const bytes& cubin) const {
    std::vector<library_ptr> found = unopened();
    if (found.empty()) return found;
    const result<symbol_table> table = read_cubin_symbols({}, cubin.view());
    std::vector<std::string> left;
    for (std::size_t i = 0; table && i < table->symbols.size(); ++i) {
      const symbol& one = table->symbols[i];
      if (!one.defined && one.binding == symbol_binding::strong && is_code_symbol(one.kind)) left.push_back(one.name);
    }
    const auto is_idle = [&](const library_ptr& library) {
      const std::optional<std::vector<std::string>> offered = left.empty() ? std::nullopt : symbols_of(library);
      return !offered || std::find_first_of(left.begin(), left.end(), offered->begin(), offered->end()) == left.end();
    };
    found.erase(std::remove_if(found.begin(), found.end(), is_idle), found.end());
    return found;
  }

 private:
  // Of two with one name, the first.
  std::vector<library_ptr> unopened() const {
    std::vector<library_ptr> closed;
    std::vector<std::string> taken = all_.opened();
    for (const library_ptr& library : all_.on_demand()) {
      if (is_listed(taken, library->runtime_name)) continue;
      taken.push_back(library->runtime_name);
      closed.push_back(library);
    }
    return closed;
  }

  // Unset if they cannot be read. A library with a fault counts as such, so the fault shows only if it is needed.
  std::optional<std::vector<std::string>> symbols_of(const library_ptr& library) const {
    if (library->is_function) return std::vector<std::string>{library->runtime_name};
    closure content;
    if (!content.open(library)) return std::nullopt;
    const result<prepared_inputs> prepared = preparing_.prepare(content.inputs(), [] { return false; });
    if (!prepared) return std::nullopt;
    std::vector<std::string> names;
    entry_opener opener;
    for (const prepared_unit& unit : prepared->units) {
      const result<entry> code = select_entry(unit, job_.target, {{code_kind::ptx, code_kind::cubin}, never}, opener);
      if (!code) return std::nullopt;
      const result<std::optional<symbol_table>> table = read_symbols(unit.name, *code);
      if (!table || !*table) return std::nullopt;
      for (const symbol& one : (*table)->symbols) {
        if (one.defined && one.binding != symbol_binding::local) names.push_back(one.name);
      }
    }
    return names;
  }

  closure& all_;
  const pipeline& linker_;
  const preparer& preparing_;
  const link_job& job_;
  std::string marked_for_device_runtime_;  // the input that is
};

}  // namespace detail

JITWELD_END
