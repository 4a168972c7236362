// A libFuzzer target. Build it with -DREADER=ptx, cubin, fatbin, object, archive, ltoir, stored or message.
#include <cstdint>

#include "tests/fuzz/readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::READER({reinterpret_cast<const char*>(data), size});
  return 0;
}
