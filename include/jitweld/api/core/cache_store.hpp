// Where cache entries outlive the process.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jitweld/api/core/bytes.hpp"

JITWELD_BEGIN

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
};

JITWELD_END
