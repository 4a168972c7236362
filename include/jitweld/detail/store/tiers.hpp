// The places where entries outlive the process, and the claims by which processes share the making of them.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "jitweld/detail/base/function_ref.hpp"
#include "jitweld/detail/store/claims.hpp"
#include "jitweld/detail/store/disk.hpp"
#include "jitweld/detail/store/key.hpp"
#include "jitweld/detail/store/work_round.hpp"
#include "jitweld/detail/work/scheduler.hpp"

JITWELD_BEGIN
namespace detail {

struct made_value {
  bytes content;
  bool may_keep = true;  // false if it depends on more than its key
};
using value_maker = function_ref<result<made_value>()>;

enum class sharing : unsigned char {
  this_machine,  // a note about a file here. It goes to the store only where there is no directory.
  stored,        // every process that misses makes it
  claimed,       // one process makes it for all
};

struct lookup_options {
  std::optional<cancellation> cancel;
  record_ptr link;         // the one that asks
  bool is_counted = true;  // false for jitweld's own notes about a file or an input
  sharing shared = sharing::this_machine;
  work_round* round = nullptr;  // null: the look-up is never deferred
};

// The read-only folders, the directory and the store, in the order of the search. Thread-safe.
class cache_tiers {
 public:
  cache_tiers(const cache_options& options, cache_tally& tally) : store_(options.store), tally_(tally) {
    for (const std::string& folder : options.read_only_directories)
      tiers_.push_back(std::make_shared<read_only_folder>(folder));
    if (!options.directory.empty())
      tiers_.push_back(std::make_shared<disk_store>(options.directory, options.disk_bytes, tally_));
    if (store_) tiers_.push_back(store_);
    tiers_of_machine_ = tiers_.size() - (store_ && !options.directory.empty() ? 1 : 0);
  }

  result<made_value> load_or_make(const std::string& name, const cache_key& key, value_maker make,
                                  const lookup_options& how) {
    const lookup wanted{name, key, how, how.shared == sharing::this_machine ? tiers_of_machine_ : tiers_.size()};
    std::list<held_claim> claims;
    found_value found = load(wanted);
    // Waiting in a slot would keep it from other work.
    if (found && !*found && how.shared == sharing::claimed && !thread_holds_slot())
      found = claim_or_load(wanted, claims);
    if (!found) return found.error();
    if (*found) {
      tally_.store_hits += wanted.weight();
      return made_value{**found};
    }

    tally_.misses += wanted.weight();
    result<made_value> value = make();
    if (value && value->may_keep && wanted.tiers != 0) save(wanted, wanted.tiers, encode_entry(key, value->content));
    return value;
  }

  // Empty if the store cannot.
  std::vector<std::optional<bytes>> load_many(const std::vector<std::string>& names) {
    std::vector<std::optional<bytes>> entries = store_->load_many(names);
    if (entries.size() == names.size()) return entries;
    store_loads_many_ = false;
    return {};
  }

 private:
  using found_value = result<std::optional<bytes>>;
  using clock = std::chrono::steady_clock;

  // For a holder that renews its claim, and yet never ends.
  static constexpr std::chrono::minutes longest_wait{5};

  struct lookup {
    const std::string& name;
    const cache_key& key;
    const lookup_options& how;
    std::size_t tiers;  // it uses this many, from the first

    std::uint64_t weight() const { return how.is_counted ? 1 : 0; }
    bool may_defer() const { return how.round != nullptr && !how.round->is_last(); }
  };

  void save(const lookup& wanted, std::size_t tiers, std::string_view entry) {
    for (std::size_t i = 0; i < tiers; ++i)
      tally_.store_faults += tiers_[i]->save(wanted.name, entry) ? 0 : wanted.weight();
  }

  // An entry that is good is copied to the tiers before its own.
  std::optional<bytes> accept(const lookup& wanted, std::size_t tier, const std::optional<bytes>& entry) {
    const std::optional<bytes> value = entry ? decode_entry(*entry, wanted.key) : std::nullopt;
    if (!value) return std::nullopt;
    save(wanted, tier, entry->view());
    return compacted(*value);
  }

  found_value load(const lookup& wanted) {
    for (std::size_t tier = 0; tier < wanted.tiers; ++tier) {
      const bool is_batched = tiers_[tier] == store_ && wanted.may_defer() && store_loads_many_;
      const std::optional<bytes>* const answer = is_batched ? wanted.how.round->answer_for(wanted.name) : nullptr;
      if (is_batched && answer == nullptr) {
        wanted.how.round->want(wanted.name);
        return deferred_error();
      }
      const std::optional<bytes> entry = is_batched ? *answer : tiers_[tier]->load(wanted.name);
      if (std::optional<bytes> value = accept(wanted, tier, entry)) return value;
      if (entry) tally_.store_faults += wanted.weight();
    }
    return std::optional<bytes>();
  }

  // The value, if another process has made it meanwhile. Every process claims the tiers in one order, and a claimed
  // step waits at most for smaller steps, which wait for none. So no cycle can form.
  found_value claim_or_load(const lookup& wanted, std::list<held_claim>& claims) {
    const clock::time_point start = clock::now();
    bool has_met_holder = wanted.how.round != nullptr && wanted.how.round->is_last();
    for (std::size_t tier = 0; tier < wanted.tiers;) {
      cache_store& store = *tiers_[tier];
      const claim_answer answer = store.try_claim(wanted.name, claim_lease);
      if (answer == claim_answer::granted) claims.emplace_back(renewer_, claim{&store, wanted.name, wanted.how.link});
      if (answer == claim_answer::taken && wanted.may_defer()) return deferred_error();
      if (answer != claim_answer::unavailable) {
        if (std::optional<bytes> value = accept(wanted, tier, store.load(wanted.name))) return value;
      }
      const clock::duration waited = clock::now() - start;
      if (answer != claim_answer::taken || waited > longest_wait) {
        ++tier;
        continue;
      }
      if (is_cancelled(wanted.how.cancel)) return cancelled_error();
      has_met_holder = true;
      std::this_thread::sleep_for(
          std::clamp<clock::duration>(waited / 32, std::chrono::milliseconds(2), cancellation_poll));
    }
    // The holder has left no entry. If the step fails or cannot be stored, the waiters must not try one by one.
    if (has_met_holder) claims.clear();
    return std::optional<bytes>();
  }

  const std::shared_ptr<cache_store> store_;  // the last tier, or null
  std::vector<std::shared_ptr<cache_store>> tiers_;
  std::size_t tiers_of_machine_ = 0;
  std::atomic<bool> store_loads_many_{true};
  cache_tally& tally_;
  claim_renewer renewer_;  // last, as its thread uses the tiers
};

}  // namespace detail

JITWELD_END
