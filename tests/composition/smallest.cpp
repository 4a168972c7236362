// A small linker, from only the headers that it names. The script "absent" checks what it includes and contains.
#include "jitweld/backend/nvjitlink.hpp"
#include "jitweld/basic_linker.hpp"
#include "jitweld/probe/fixed.hpp"

namespace jw = jitweld;

using mvc_linker = jw::basic_linker<std::variant<jw::ptx, jw::cubin>, jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>,
                                    jw::nvjitlink_backend>;

int main(int /*argc*/, char** argv) { return mvc_linker{}.link({jw::ptx{argv[0]}}, {jw::sm(90)}) ? 0 : 1; }
