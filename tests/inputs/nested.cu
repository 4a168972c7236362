// Dynamic parallelism and a grid-wide barrier, both through the device runtime.
#include <cooperative_groups.h>

extern "C" __global__ void child(int* out) { out[threadIdx.x] = 100 + threadIdx.x; }
extern "C" __global__ void parent(int* out) { child<<<1, 4>>>(out); }

extern "C" __global__ void exchange(int* out) {
  const auto grid = cooperative_groups::this_grid();
  out[blockIdx.x] = blockIdx.x + 1;
  grid.sync();
  out[gridDim.x + blockIdx.x] = out[(blockIdx.x + 1) % gridDim.x];
}
