// Each case must fail to compile with exactly one error, which holds the words after "error:". See run.
#include "jitweld/backend/driver.hpp"
#include "jitweld/backend/nvjitlink.hpp"
#include "jitweld/backend/ptxas.hpp"
#include "jitweld/backend/staged.hpp"
#include "jitweld/basic_linker.hpp"
#include "jitweld/probe/fixed.hpp"
#include "jitweld/probe/system.hpp"

namespace jw = jitweld;
using code = std::variant<jw::ptx, jw::cubin>;
using mvc = jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>;

#if defined(toolkit_newer_than_driver)  // error: the toolkit is newer than the driver
using linker = jw::basic_linker<code, mvc, jw::driver_backend>;
#elif defined(across_a_major_version)       // error: does not cross a major version
using linker = jw::basic_linker<code, jw::fixed_probe<jw::cuda(12, 4), jw::cuda(13, 0)>, jw::nvjitlink_backend>;
#elif defined(ltoir_with_the_driver)        // error: this backend cannot link ltoir
using linker = jw::basic_linker<std::variant<jw::ptx, jw::ltoir>, mvc, jw::driver_backend>;
#elif defined(kind_outside_the_variant)     // error: this kind is not in the linker's Code variant
using linker = jw::basic_linker<std::variant<jw::cubin>, mvc, jw::nvjitlink_backend>;
#elif defined(no_probe)                     // error: Probe is not a probe
using linker = jw::basic_linker<code, int, jw::nvjitlink_backend>;
#elif defined(no_backend)                   // error: Backend is not a backend
using linker = jw::basic_linker<code, mvc, jw::first_of<jw::nvjitlink_backend, jw::ptxas_compiler> >;
#elif defined(staged_over_an_older_linker)  // error: the compiler must not be newer than the linker
using linker = jw::basic_linker<code, mvc, jw::staged<jw::ptxas_compiler, jw::driver_backend> >;
#elif defined(source_without_its_header)    // error: Include <jitweld/code/cuda_source.hpp>
using linker = jw::basic_linker<std::variant<jw::ptx, jw::cuda_source>, mvc, jw::nvjitlink_backend>;
#elif defined(object_without_ltoir_header)  // error: Include <jitweld/code/ltoir.hpp>
using linker = jw::basic_linker<std::variant<jw::ptx, jw::object>, mvc, jw::nvjitlink_backend>;
#elif defined(detect_is_not_const)          // error: write void detect(const toolchain&, environment&) const
struct backend : jw::nvjitlink_backend {
  void detect(const jw::toolchain&, jw::environment&) {}
};
using linker = jw::basic_linker<code, mvc, backend>;
#else
using linker = jw::basic_linker<code, mvc, jw::nvjitlink_backend>;
#endif

#if defined(testing_a_result_of_bool)  // error: this would test for an error, not the bool
const int answer = linker{}.needs_mvc() ? 1 : 0;
#elif defined(binary_without_a_size)  // error: binary code would be cut at its first NUL
const jw::cubin cut{"name", "\177ELF"};
#endif

int main() { return linker{}.link({jw::ptx{"kernel", ""}}, {jw::sm(90)}) ? 0 : 1; }
