// Compiles PTX with the static nvPTXCompiler, and no other tool.
#include <cstdio>
#include <jitweld/backend/ptxcompiler.hpp>
#include <jitweld/jitweld.hpp>

namespace jw = jitweld;

int main() {
  using linker = jw::basic_linker<std::variant<jw::ptx>, jw::system_probe, jw::whole_program<jw::ptxcompiler>>;
  const char* const text = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry hello() { ret; }\n";
  const auto image = linker{}.link({jw::ptx{"kernel", text}}, {jw::sm(90)});
  if (!image) {
    std::fprintf(stderr, "%s\n", image.error().message().c_str());
    return 1;
  }
  for (const jw::kernel_info& kernel : image->kernels()) std::printf("kernel %s: compiled\n", kernel.name.c_str());
}
