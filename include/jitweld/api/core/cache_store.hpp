// Where cache entries outlive the process.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/api/core/bytes.hpp"

JITWELD_BEGIN

enum class claim_answer : unsigned char {
  granted,
  taken,        // by another process, which is making the entry
  unavailable,  // the store has no claims, or has a fault
};

// Called from many threads at once. An exception ends the link, and reaches its caller. A store needs no care for
// correctness: every entry is checked against its whole key and a checksum before use, so it may lose, mix up or damage
// them.
class cache_store {
 public:
  virtual ~cache_store() = default;

  // `name` is 16 hexadecimal digits. Unset for a miss or any fault.
  virtual std::optional<bytes> load(const std::string& name) = 0;
  // Replaces an entry of the same name. False on a fault.
  virtual bool save(const std::string& name, std::string_view entry) = 0;

  // The rest is optional, and only saves time.

  // What load() would give for each name, in one round trip. Empty if the store has no such way.
  virtual std::vector<std::optional<bytes>> load_many(const std::vector<std::string>& /*names*/) { return {}; }

  // A claim tells other processes to wait for an entry, and not to make it. It is a lease: it must expire by itself
  // unless it is renewed in time. None of these waits for another's claim. Renewals come from a thread of jitweld's.
  virtual claim_answer try_claim(const std::string& /*name*/, std::chrono::milliseconds /*lease*/) {
    return claim_answer::unavailable;
  }
  virtual void renew_claim(const std::string& /*name*/, std::chrono::milliseconds /*lease*/) noexcept {}
  virtual void release_claim(const std::string& /*name*/) noexcept {}
};

JITWELD_END
