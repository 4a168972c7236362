// One pass over several cached steps, in which a step that would have to wait is deferred to a later pass.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jitweld/api/core/cache_store.hpp"
#include "jitweld/api/core/error.hpp"

JITWELD_BEGIN
namespace detail {

inline error deferred_error() {
  return with_hint({error_kind::cancelled, "the step was deferred"}, {std::nullopt, false, true});
}
inline bool is_deferred(const error& failure) { return access::state(failure)->hint.is_deferred; }

// A step is deferred if another process has claimed it, or so that the store can be asked for many entries at once.
// The const members and want() are thread-safe.
class work_round {
 public:
  // In the last round nothing is deferred. Each of its steps has already met another's claim.
  bool is_last() const { return is_last_; }

  // The store's answer for this name; null if it has not been asked.
  const std::optional<bytes>* answer_for(const std::string& name) const {
    const auto found = answers_.find(name);
    return found == answers_.end() ? nullptr : &found->second;
  }

  void want(std::string name) {
    const std::lock_guard<std::mutex> lock(mutex_);
    wanted_.push_back(std::move(name));
  }

  // Ends this round. `load_many` is called only if a step has asked for an entry.
  template <class Loader>
  void begin_next(const Loader& load_many) {
    const std::vector<std::string> names = std::exchange(wanted_, {});
    is_last_ = names.empty();
    if (is_last_) return;
    std::vector<std::optional<bytes>> entries = load_many(names);
    for (std::size_t i = 0; i < entries.size(); ++i) answers_.emplace(names[i], std::move(entries[i]));
  }

 private:
  bool is_last_ = false;
  std::map<std::string, std::optional<bytes>> answers_;
  std::mutex mutex_;
  std::vector<std::string> wanted_;
};

}  // namespace detail

JITWELD_END
