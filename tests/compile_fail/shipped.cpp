// A linker fixed at compile time. traces checks what it leaves in the program.
#include "jitweld/jitweld.hpp"

namespace jw = jitweld;

template <jw::cuda_version Driver>
using linker_for = jw::basic_linker<std::variant<jw::ptx, jw::cubin>, jw::fixed_probe<Driver, jw::cuda(13, 2)>,
                                    jw::first_of<jw::driver_backend, jw::nvjitlink_backend>>;
using shipped = linker_for<jw::cuda(13, 0)>;
static_assert(shipped::always_uses<jw::nvjitlink_backend> && !shipped::always_uses<jw::driver_backend>);
static_assert(linker_for<jw::cuda(13, 2)>::always_uses<jw::driver_backend>);
static_assert(!jw::linker::always_uses<jw::nvjitlink_backend>);

int main(int /*argc*/, char** argv) { return shipped{}.link({jw::ptx{argv[0]}}, {jw::sm(90)}) ? 0 : 1; }
