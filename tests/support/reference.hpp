// The vendor's own link of the same inputs, and comparing cubins with it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/fixtures.hpp"

namespace test {

// Plain nvJitLink, with nothing of jitweld between but the table of functions.
jw::bytes direct_link(const std::vector<jw::linkable_code>& inputs, std::vector<std::string> flags,
                      const jw::linker_config& values = config());
// Unset if the vendor refuses.
std::optional<jw::bytes> try_direct_link(const std::vector<jw::linkable_code>& inputs, std::vector<std::string> flags,
                                         const jw::linker_config& values = config());

// Plain ptxas, on a whole program.
jw::bytes direct_ptxas(const jw::bytes& ptx, std::vector<std::string> flags,
                       const jw::linker_config& values = config());
// Plain NVRTC, with no flag but these.
jw::bytes direct_nvrtc(const std::string& source, jw::code_kind output, std::vector<std::string> flags,
                       const jw::linker_config& values = config());
jw::bytes direct_nvrtc(const jw::cuda_source& source, jw::code_kind output, std::vector<std::string> flags,
                       const jw::linker_config& values = config());
// Section by section; see cubin_sections.hpp.
void expect_same_sections(const jw::bytes& ours, const jw::bytes& reference);

inline jw::link_options relocatable(jw::arch target) {
  jw::link_options options(target);
  options.codegen = jw::codegen_mode::relocatable;
  return options;
}

// Each function's instructions and relocations, each variable's size and first value, and the memory banks.
std::multimap<std::string, std::string> meaning_of(const jw::bytes& cubin);
void expect_same_meaning(const jw::bytes& ours, const jw::bytes& reference);

// Pads every function, so that the module is cut wherever it can be.
std::string inflated(std::string_view ptx);
// 1 if it was not cut, or its pieces were given up.
std::size_t pieces_in(const jw::linked_image& image);  // of the input with the most; the cache must be off
bool gave_up_a_shortcut(const jw::linked_image& image);
std::size_t count_steps(const jw::linked_image& image, jw::link_step step);

}  // namespace test
