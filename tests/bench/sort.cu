// A prebuilt kernel that sorts each tile of 2048 keys by an operator that arrives at run time.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_store.cuh>

extern "C" __device__ bool precedes(float a, float b);

struct order {
  __device__ bool operator()(float a, float b) const { return precedes(a, b); }
};

extern "C" __global__ void __launch_bounds__(256) sort_tiles(const float* in, float* out) {
  using loader = cub::BlockLoad<float, 256, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using sorter = cub::BlockMergeSort<float, 256, 8>;
  using storer = cub::BlockStore<float, 256, 8, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    loader::TempStorage loading;
    sorter::TempStorage sorting;
    storer::TempStorage storing;
  } room;
  const size_t tile = blockIdx.x * size_t{2048};
  float keys[8];
  loader(room.loading).Load(in + tile, keys);
  __syncthreads();
  sorter(room.sorting).Sort(keys, order{});
  __syncthreads();
  storer(room.storing).Store(out + tile, keys);
}
