// The kernels or the variables of an image, by name. The code of the search stays out of compiled.hpp.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jitweld/detail/base/config.hpp"

JITWELD_BEGIN
namespace detail {

// Immutable, and so thread-safe.
class symbol_names {
 public:
  using matches = std::vector<std::uint32_t>;

  virtual ~symbol_names() = default;

  // Null if nothing has the name.
  virtual const matches* find(std::string_view name) const = 0;
  virtual const std::string& symbol(std::uint32_t index) const = 0;
  virtual std::string_view source_name(std::uint32_t index) const = 0;
  // For a message: those that have the name, or else all, with the likeliest first.
  virtual std::string candidates(std::string_view name) const = 0;
};

}  // namespace detail

JITWELD_END
