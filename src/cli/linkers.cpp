// The only file that compiles the engine; the others use any_linker.
#include <cstdlib>
#include <jitweld/jitweld.hpp>
#include "src/common/installation.hpp"

#ifdef JITWELD_HAVE_NVPTXCOMPILER
#include <jitweld/backend/ptxcompiler.hpp>
#endif

#include "examples/gpu.hpp"
#include "src/cli/commands.hpp"
#include "src/common/cache_server.hpp"

namespace cli {

jw::linker_config make_config(const arguments& given) {
  jw::toolchain_options tools;
  tools.roots = given.toolkits;
  tools.host_uses_compilers = false;
  jw::cache_options cache;
  cache.directory = given.cache_directory;
  return {programs::installed_toolchain(tools),
          given.options.use_cache ? programs::server_of_process().behind(cache) : jw::cache::none(),
          {given.jobs},
          nullptr};
}

jw::result<jw::any_linker> make_linker(const arguments& given, const jw::linker_config& config) {
#ifdef _WIN32
  if (!given.backend.empty()) _putenv_s("JITWELD_BACKEND", given.backend.c_str());
#else
  if (!given.backend.empty()) setenv("JITWELD_BACKEND", given.backend.c_str(), 1);
#endif
  const char* backend = std::getenv("JITWELD_BACKEND");
  if (backend == nullptr || std::string_view(backend) != "ptxcompiler") return jw::any_linker(jw::linker(config));
#ifdef JITWELD_HAVE_NVPTXCOMPILER
  using routes =
      jw::first_of<jw::staged<jw::ptxcompiler, jw::nvjitlink_backend>, jw::staged<jw::ptxcompiler, jw::nvlink_backend>,
                   jw::staged<jw::ptxcompiler, jw::driver_backend>, jw::whole_program<jw::ptxcompiler>>;
  return jw::any_linker(jw::basic_linker<jw::linkable_code, jw::env_probe<>, routes>(config));
#else
  return jw::error(jw::error_kind::tool_missing,
                   "this program was built without nvPTXCompiler (libnvptxcompiler_static.a). Build it with a toolkit "
                   "that has it, such as conda's libnvptxcompiler-dev, or use --backend ptxas.");
#endif
}

jw::result<jw::linked_image> link_in_context(const jw::any_linker& linker, const jw::code_library& inputs,
                                             const jw::link_options& options) {
  jw::result<jw::linked_image> image = linker.link(inputs, options);
  if (image || image.error().kind() != jw::error_kind::no_context || !gpu::make_primary_context_current()) return image;
  return linker.link(inputs, options);
}

}  // namespace cli
