// A link through jitweld/compiled.hpp, which keeps the engine out of this file.
#include <cstdio>
#include <jitweld/compiled.hpp>

namespace jw = jitweld;

int main() {
  const jw::any_linker linker = jw::make_linker();
  const jw::cuda_source source{"hello.cu", R"(extern "C" __global__ void hello(int* p) { *p = 42; })"};
  const jw::result<jw::linked_image> image = linker.link({source}, jw::sm(90));
  if (!image) {
    std::fprintf(stderr, "%s\n", image.error().message().c_str());
    return 1;
  }
  for (const jw::kernel_info& kernel : image->kernels())
    std::printf("kernel %s: %u registers\n", kernel.name.c_str(), kernel.registers);
  const jw::result<jw::loaded_module> loaded = jw::load_module(*image);
  std::puts(loaded ? "loaded" : loaded.error().message().c_str());
}
