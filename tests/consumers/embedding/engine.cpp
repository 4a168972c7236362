// Links an embedded fragment with an operator that includes an embedded header.
#include <cstdio>

#include "fragments.hpp"

int main() {
  jitweld::link_options options(jitweld::sm(90));
  options.use_cache = false;
  options.source.bundles = {fragments::headers()};
  const jitweld::cuda_source op{"op.cu", "#include <ops.cuh>\n__device__ int op(int x) { return -x; }"};
  const auto image = jitweld::make_linker().link({fragments::library(), op}, options);
  if (!image) {
    std::puts(image.error().message().c_str());
    return 1;
  }
  std::printf("kernel %s, with %s\n", image->kernels().at(0).name.c_str(),
              fragments::headers().headers().at(0).name.c_str());
}
