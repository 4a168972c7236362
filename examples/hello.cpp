// Links two pieces of PTX, and prints the route taken and what the kernel uses. Needs no GPU.
#include <cstdio>
#include <jitweld/jitweld.hpp>

namespace jw = jitweld;

constexpr const char* kernel_ptx = R"(
.version 7.0
.target sm_75
.address_size 64

.extern .func (.param .b32 sum) add_one(.param .b32 x);

.visible .entry hello(.param .u64 out)
{
    .reg .b64 %address;
    .reg .b32 %value;
    .param .b32 x;
    .param .b32 sum;
    st.param.b32 [x], 41;
    call.uni (sum), add_one, (x);
    ld.param.b32 %value, [sum];
    ld.param.u64 %address, [out];
    st.u32 [%address], %value;
    ret;
}
)";

constexpr const char* library_ptx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .func (.param .b32 sum) add_one(.param .b32 x)
{
    .reg .b32 %value;
    ld.param.b32 %value, [x];
    add.s32 %value, %value, 1;
    st.param.b32 [sum], %value;
    ret;
}
)";

int main() {
  const auto image = jw::linker{}.link({jw::ptx{"kernel", kernel_ptx}, jw::ptx{"library", library_ptx}}, {jw::sm(90)});
  if (!image) {
    std::fprintf(stderr, "%s\n", image.error().message().c_str());
    return 1;
  }
  std::printf("%scubin: %zu bytes\n", image->plan().explain().c_str(), image->code().size());
  for (const jw::kernel_info& kernel : image->kernels()) {
    std::printf("kernel %s: %u registers, %zu bytes shared, %zu bytes local\n", kernel.name.c_str(), kernel.registers,
                static_cast<std::size_t>(kernel.shared_bytes), static_cast<std::size_t>(kernel.local_bytes));
  }
}
