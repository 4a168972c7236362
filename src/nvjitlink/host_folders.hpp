// Where the program would have found nvJitLink, had the drop-in not been preloaded.
#pragma once

#include <string>
#include <vector>

namespace drop_in {

// In the order in which the program would have looked. The loader itself cannot be asked, as it answers with the
// drop-in.
std::vector<std::string> folders_of_host(const std::string& library_name);

}  // namespace drop_in
