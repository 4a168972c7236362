// Private copies of NVRTC and nvJitLink.
//
// One unoptimised compile changes the later ones in the same instance of these libraries, and for sm_100 and later it
// makes them wrong. The host may make such a call at any time. So the optimiser runs in instances that only jitweld
// calls: one for optimised code, and one for each other mode.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/cuda/search/found_tool.hpp"
#include "jitweld/detail/os/default_environment.hpp"
#include "jitweld/detail/os/library_copy.hpp"

JITWELD_BEGIN
namespace detail {

// The flags that choose how much NVVM optimises; empty for the default.
inline std::string optimisation_mode(const std::vector<std::string>& flags) {
  std::vector<std::string> mode;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    std::string_view flag = trim(flags[i]);
    if (starts_with(flag, "-Xnvvm=") || starts_with(flag, "-Xcicc=")) flag = after(flag, "=");
    const std::string_view name = flag.substr(starts_with(flag, "--") ? 2 : starts_with(flag, "-") ? 1 : flag.size());
    const std::string_view key = name.substr(0, name.find_first_of("= "));
    if (!is_listed({"G", "device-debug", "g", "O0", "O1", "O2", "opt", "dopt", "Ofc", "Ofast-compile"}, key)) continue;
    add_once(mode, name);
    if (i + 1 < flags.size() && !starts_with(flags[i + 1], "-")) add_once(mode, flags[i + 1]);
  }
  return join(mode, " ");
}

struct library_instance {
  found_tool library;
  bool is_private = true;         // false: earlier calls may have changed its results, so they must not be cached
  std::string warning;            // set if such a call is known to have been made
  std::shared_ptr<void*> in_use;  // its count tells the child of a fork that a thread was inside the library
};

// The instances live as long as the process, and serve every toolchain in it. Thread-safe.
class private_copies {
 public:
  // In the child of a fork, an instance that was in use may hold a lock for ever, and is replaced.
  explicit private_copies(private_copies* before_fork) {
    if (before_fork == nullptr) return;
    all_are_stuck_ = before_fork->all_are_stuck_ || !before_fork->mutex_.try_lock();
    if (all_are_stuck_) return;
    for (const auto& [id, theirs] : before_fork->by_original_) {
      instances& ours = by_original_[id];
      ours.unoptimised_mode = theirs.unoptimised_mode;
      ours.is_stuck = theirs.is_stuck || theirs.original.use_count() > 1;
      for (const auto& [mode, copy] : theirs.copies) {
        if (copy.use_count() == 1) ours.copies[mode] = std::make_shared<void*>(*copy);
      }
    }
  }

  // `mode` is unset for a call that does not run NVVM, and so neither leaves state nor reads any.
  static library_instance instance_for(const toolchain& tools, const found_tool& original,
                                       const std::optional<std::string>& mode) {
    private_copies& all = of_process();
    const std::lock_guard<std::mutex> lock(all.mutex_);
    instances& known = all.by_original_[id_of(original)];
    library_instance instance{original, true, {}, known.original};
    const bool is_ours = !options_of(tools).host_uses_compilers && known.unoptimised_mode.empty();
    if ((!mode || (is_ours && mode->empty())) && !known.is_stuck && !all.all_are_stuck_) return instance;

    std::string why;
    if (const std::shared_ptr<void*> copy = copy_for(known, original, mode.value_or(""), why)) {
      instance.library.library = {{}, *copy, nullptr};
      instance.in_use = copy;
      return instance;
    }
    if (!mode) return instance;
    instance.is_private = false;
    const std::string no_copy = cat({", and no private copy of ", to_string(original.which), " can be loaded: ", why});
    if (!known.unoptimised_mode.empty() && *mode != known.unoptimised_mode) {
      instance.warning =
          cat({"this process has compiled with -", known.unoptimised_mode, ", which can make later code wrong", no_copy,
               ". Compile unoptimised code in another process"});
    } else if (!mode->empty()) {
      known.unoptimised_mode = *mode;
    } else if (original.library.find_symbol == nullptr) {
      instance.warning = "this code can be wrong if the host has compiled unoptimised code" + no_copy;
    }
    return instance;
  }

  // Whether a call in this mode would leave the library that others use as it is.
  static bool has_copy(const found_tool& original, const std::string& mode) {
    private_copies& all = of_process();
    const std::lock_guard<std::mutex> lock(all.mutex_);
    std::string why;
    return copy_for(all.by_original_[id_of(original)], original, mode, why) != nullptr;
  }

 private:
  struct instances {
    std::shared_ptr<void*> original = std::make_shared<void*>();
    std::map<std::string, std::shared_ptr<void*>> copies;  // by mode; null where none could be made so far
    std::string unoptimised_mode;                          // one that had to run in the original
    bool is_stuck = false;
  };

  static private_copies& of_process() {
    static const auto& all = *new per_process<private_copies>;
    return all.get();
  }

  static const void* id_of(const found_tool& original) {
    return original.library.find_symbol != nullptr ? reinterpret_cast<void*>(original.library.find_symbol)
                                                   : original.library.handle;
  }

  static std::shared_ptr<void*> copy_for(instances& known, const found_tool& original, const std::string& mode,
                                         std::string& why) {
    std::shared_ptr<void*>& copy = known.copies[mode];
    if (void* fresh = copy ? nullptr : open_copy(original, mode, why)) copy = std::make_shared<void*>(fresh);
    return copy;
  }

  static void* open_copy(const found_tool& original, const std::string& mode, std::string& why) {
    if (original.library.find_symbol != nullptr) {
      why = "it is linked into the program";
      return nullptr;
    }
    const os::default_environment guard;
    void* const copy = original.is_replaced() ? nullptr : os::open_library_copy(original.path, mode, why);
    if (!original.is_replaced() && (copy == nullptr || is_same_build(original, copy))) return copy;
    why = original.path + " was replaced after it was loaded";
    return nullptr;
  }

  // The host may have loaded the original long before it was found here.
  static bool is_same_build(const found_tool& original, void* copy) {
    const void* address = os::find_symbol(copy, original.which == tool::nvrtc ? "nvrtcVersion" : "nvJitLinkVersion");
    return address == nullptr || os::binary_at(address).build_id == original.build_id;
  }

  std::mutex mutex_;
  bool all_are_stuck_ = false;
  std::map<const void*, instances> by_original_;
};

}  // namespace detail

JITWELD_END
