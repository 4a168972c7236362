// Comparing two finished cubins section by section, with every index replaced by the name that it stands for.
// It shares no code with the library's merge, whose results it checks. Bytes that it does not know to be indices are
// compared as they are, so an index that the merge has overlooked shows as a difference.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace test {

// The names of the sections that differ, and "header" or "segments". The note that records the tool and its flags is
// left out.
std::vector<std::string> differing_sections(std::string_view ours, std::string_view reference);

}  // namespace test
