// One entry point for each reader: any bytes in, and no crash, hang or bad read. libFuzzer and the seeded tests share
// them.
#pragma once

#include <string_view>

namespace fuzz {

// Each returns whether the input was accepted.
bool ptx(std::string_view data);
bool cubin(std::string_view data);
bool piece(std::string_view data);  // a finished cubin, as the merge reads it and writes it again
bool fatbin(std::string_view data);
bool object(std::string_view data);
bool archive(std::string_view data);
bool ltoir(std::string_view data);
bool stored(std::string_view data);
bool message(std::string_view data);  // between a host and its worker, after its length

}  // namespace fuzz
