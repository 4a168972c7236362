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

// Each function's instructions and relocations, each variable's size and first value, and the memory banks.
std::multimap<std::string, std::string> meaning_of(const jw::bytes& cubin);
void expect_same_meaning(const jw::bytes& ours, const jw::bytes& reference);

// Pads every function, so that the module is cut wherever it can be.
std::string inflated(std::string_view ptx);
std::size_t pieces_in(const jw::linked_image& image);

}  // namespace test
