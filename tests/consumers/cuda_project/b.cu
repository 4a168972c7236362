// The second file of the program in a.cu: it links, and has a kernel of its own.
#include <jitweld/jitweld.hpp>

namespace {

constexpr const char* kernel_ptx = R"(
.version 7.0
.target sm_75
.address_size 64

.extern .func (.param .b32 product) times_three(.param .b32 x);

.visible .entry triple(.param .u64 values)
{
    .reg .b64 %address;
    .reg .b32 %index, %value;
    .param .b32 x;
    .param .b32 product;
    ld.param.u64 %address, [values];
    mov.u32 %index, %tid.x;
    mad.wide.u32 %address, %index, 4, %address;
    ld.u32 %value, [%address];
    st.param.b32 [x], %value;
    call.uni (product), times_three, (x);
    ld.param.b32 %value, [product];
    st.u32 [%address], %value;
    ret;
}
)";

constexpr const char* library_ptx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .func (.param .b32 product) times_three(.param .b32 x)
{
    .reg .b32 %value;
    ld.param.b32 %value, [x];
    mul.lo.s32 %value, %value, 3;
    st.param.b32 [product], %value;
    ret;
}
)";

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

}  // namespace

jitweld::result<jitweld::linked_image> link_triple(jitweld::arch target) {
  return jitweld::linker{}.link({jitweld::ptx{"kernel", kernel_ptx}, jitweld::ptx{"library", library_ptx}}, {target});
}

void add_seven(int* values, unsigned count) { add<<<1, count>>>(values, 7); }
