// Real library code: CUB, Thrust, cuRAND's device API and cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <curand_kernel.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

extern "C" __global__ void block_sort(int* keys) {
  using sort = cub::BlockRadixSort<int, 32, 1>;
  __shared__ sort::TempStorage storage;
  int mine[1] = {keys[threadIdx.x]};
  sort(storage).Sort(mine);
  keys[threadIdx.x] = mine[0];
}

extern "C" __global__ void thrust_sum(int* values) { values[0] = thrust::reduce(thrust::seq, values, values + 32); }

extern "C" __global__ void draw(double* out) {
  curandStatePhilox4_32_10_t state;
  curand_init(7, threadIdx.x, 0, &state);
  out[threadIdx.x] = curand_normal_double(&state);
}

extern "C" __global__ void group_sum(int* values) {
  namespace cg = cooperative_groups;
  values[threadIdx.x] = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), values[threadIdx.x], cg::plus<int>());
  cg::this_grid().sync();
}

// Never called: instantiating it makes the compiler emit the kernels.
void device_sum(void* scratch, size_t bytes, int* in, int* out, int n) { cub::DeviceReduce::Sum(scratch, bytes, in, out, n); }
