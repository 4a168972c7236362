// Small PTX, written in the tests.
#pragma once

#include <string>

#include "jitweld/api/kinds.hpp"
#include "tests/support/expect.hpp"

namespace test {

// The body starts on line 4.
inline std::string ptx_text(std::string_view body, std::string_view version = "7.0",
                            std::string_view target = "sm_75") {
  return cat({".version ", version, "\n.target ", target, "\n.address_size 64\n", body, "\n"});
}

inline jw::ptx module_of(std::string name, std::string_view body) { return {std::move(name), ptx_text(body)}; }

// A kernel that stores `value` through its argument, after `more`. Padding makes it count as large.
inline std::string kernel_text(std::string_view name, int value = 7, std::string_view more = {},
                               std::size_t padding = 0) {
  return cat({".visible .entry ", name, "(.param .u64 out)\n{\n.reg .b64 %p;", std::string(padding, ' '),
              "\nld.param.u64 %p, [out];\n", more, "st.u32 [%p], ", value, ";\nret;\n}\n"});
}

inline constexpr std::size_t large = std::size_t{30} << 10;

// Kernels k0, k1 and so on, each large enough for a piece of its own.
inline std::string large_kernels(int count, int first_value = 0) {
  std::string body;
  for (int i = 0; i < count; ++i) body += kernel_text(cat({"k", i}), first_value + i, {}, large);
  return body;
}

}  // namespace test
