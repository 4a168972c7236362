// A linker that names two backends and has every header at hand. Its fixed probe must leave one out of the program.
#include "jitweld/jitweld.hpp"

namespace jw = jitweld;

using shipped = jw::basic_linker<std::variant<jw::ptx, jw::cubin>, jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>,
                                 jw::first_of<jw::driver_backend, jw::nvjitlink_backend>>;

int main(int /*argc*/, char** argv) { return shipped{}.link({jw::ptx{argv[0]}}, {jw::sm(90)}) ? 0 : 1; }
