// The files that a command reads and writes.
#pragma once

#include "src/cli/arguments.hpp"

namespace cli {

jw::result<jw::linkable_code> read_input(const arguments& given, const std::string& file);

// Refuses two outputs that are one file.
jw::result<void> check_outputs(const arguments& given);

// A regular file is replaced whole or not at all.
jw::result<void> write_file(const std::string& name, std::string_view content);

// Writes the output and its rule, each if it was asked for. It refuses to write over a header.
jw::result<void> write_output(const arguments& given, const jw::bytes& code, const std::vector<std::string>& headers);

}  // namespace cli
