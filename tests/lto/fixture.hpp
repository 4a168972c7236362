// LTO-IR for the tests, compiled from text.
#pragma once

#include <string>
#include <vector>

#include "tests/support/cubin_facts.hpp"
#include "tests/support/reference.hpp"

namespace test {

inline jw::linkable_code ltoir_of(const std::string& name, const std::string& text,
                                  const jw::linker_config& values = config()) {
  const jw::cuda_source source{name + ".cu", text};
  return jw::ltoir{name, must(linker(values).compile(source, jw::code_kind::ltoir, jw::sm(90))).content()};
}

// A kernel that is large enough for a group of its own. `body` works on `p`.
inline std::string large_kernel(std::string_view name, std::string_view body) {
  std::string noise;  // LTO-IR is compressed
  for (std::uint64_t i = 0; noise.size() < large; ++i) noise += jw::detail::hex(jw::detail::hash(name, i));
  return cat({"extern \"C\" __global__ void ", name, "(int* p) { asm(\"/*", noise, "*/\"); ", body, " }\n"});
}

inline std::string notes_of(const jw::result<jw::linked_image>& image) { return must(image).plan().explain(); }

}  // namespace test
