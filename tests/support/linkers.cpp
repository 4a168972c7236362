// Every shipped route as an any_linker, so that the tests compile the engine once.
#include "jitweld/backend/ptxcompiler.hpp"
#include "jitweld/implementation.hpp"
#include "tests/support/fixtures.hpp"

namespace test {
namespace {

using without_ltoir = std::variant<jw::ptx, jw::cuda_source, jw::cubin, jw::fatbin, jw::object, jw::archive>;
using text_or_container = std::variant<jw::ptx, jw::cuda_source, jw::fatbin, jw::object, jw::archive>;
using binary = std::variant<jw::cubin, jw::fatbin, jw::object, jw::archive>;

template <class Code, class Backend>
using with = jw::basic_linker<Code, jw::system_probe, Backend>;

}  // namespace

jw::any_linker linker_for(const std::string& route, const jw::linker_config& values) {
  using jw::driver_backend;
  using jw::nvjitlink_backend;
  using jw::nvlink_backend;
  using jw::ptxas_compiler;
  using jw::ptxcompiler;
  using jw::staged;
  if (route == "nvjitlink") return with<jw::linkable_code, nvjitlink_backend>(values);
  if (route == "driver") return with<without_ltoir, driver_backend>(values);
  if (route == "nvlink") return with<binary, nvlink_backend>(values);
  if (route == "staged<ptxas, nvjitlink>")
    return with<jw::linkable_code, staged<ptxas_compiler, nvjitlink_backend>>(values);
  if (route == "staged<ptxcompiler, nvjitlink>")
    return with<jw::linkable_code, staged<ptxcompiler, nvjitlink_backend>>(values);
  if (route == "staged<ptxas, nvlink>") return with<without_ltoir, staged<ptxas_compiler, nvlink_backend>>(values);
  if (route == "staged<ptxcompiler, driver>") return with<without_ltoir, staged<ptxcompiler, driver_backend>>(values);
  if (route == "whole_program<ptxas>") return with<text_or_container, jw::whole_program<ptxas_compiler>>(values);
  if (route == "whole_program<ptxcompiler>") return with<text_or_container, jw::whole_program<ptxcompiler>>(values);
  if (route == "driver first") return with<jw::linkable_code, jw::first_of<driver_backend, nvjitlink_backend>>(values);
  if (route == "fixed 13.0 13.2") {
    return jw::basic_linker<std::variant<jw::ptx, jw::cubin>, jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>,
                            jw::first_of<driver_backend, nvjitlink_backend>>(values);
  }
  if (route == "fixed and staged") {
    return jw::basic_linker<jw::linkable_code, jw::fixed_probe<jw::cuda(13, 0), jw::cuda(13, 2)>,
                            staged<ptxas_compiler, nvjitlink_backend>>(values);
  }
  REQUIRE(route == "default");
  return jw::make_linker(values);
}

}  // namespace test
