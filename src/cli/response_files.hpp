// @FILE, by gcc's rules.
#pragma once

#include <string>
#include <vector>

#include "src/cli/arguments.hpp"

namespace cli {

// A word that names no readable file stays as it is, and so does every word after --.
jw::result<std::vector<std::string>> with_response_files(const std::vector<std::string>& words);

}  // namespace cli
