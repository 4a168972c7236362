// A kernel for each family of instructions that leaves attributes or sections of its own in a cubin.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cuda/barrier>

struct large_argument {
  int values[1500];
};

__managed__ int managed_value = 3;

extern "C" {

__global__ void grows_its_stack(int* p, int count) {
  int fixed[64];
  for (int i = 0; i < 64; ++i) fixed[i] = i * count;
  const int* values = count > 64 ? static_cast<int*>(alloca(4 * count)) : fixed;
  *p = values[*p];
}

__global__ void samples(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float* p) {
  *p = tex2D<float>(texture, p[1], p[2]);
  surf2Dwrite(*p, surface, 4, 4);
}

__global__ void syncs_the_grid(int* p) {
  cooperative_groups::this_grid().sync();
  *p = managed_value + blockIdx.z;
  atomicAdd_system(p, 1);
  __threadfence_system();
  atomicAdd(reinterpret_cast<__half*>(p), __half(1));
  atomicCAS(reinterpret_cast<unsigned short*>(p), 1, 2);
}

__global__ void takes_a_large_argument(const __grid_constant__ large_argument argument, int* p) {
  *p = argument.values[*p];
  if (*p == 3) __trap();
}

__global__ void multiplies_matrices(const half* in, float* out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(a, in, 16);
  load_matrix_sync(b, in + 256, 16);
  mma_sync(sum, a, b, sum);
  store_matrix_sync(out, sum, 16, mem_row_major);
}

__global__ void copies_in_bulk(int* p) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ alignas(16) int tile[256];
  if (threadIdx.x == 0) init(&barrier, 32);
  __syncthreads();
  cuda::memcpy_async(tile, p, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.arrive_and_wait();
  *p = tile[*p];
}

#if __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2, 1, 1) runs_in_a_cluster(int* p) {
  __shared__ int value;
  const auto cluster = cooperative_groups::this_cluster();
  value = *p;
  cluster.sync();
  *p = *cluster.map_shared_rank(&value, 1);
  cluster.sync();
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;");
}
#endif

#ifdef __CUDA_ARCH_SPECIFIC__
__global__ void __launch_bounds__(384, 1) moves_registers(float* p) {
  if (threadIdx.x >= 256) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    return;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  p[threadIdx.x] *= 2;
}
#endif

}  // extern "C"
