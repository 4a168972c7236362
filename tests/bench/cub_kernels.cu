// Block algorithms of CUB, which name expressions such as scan<int,128> instantiate.
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

constexpr int items = 8;

template <class T, int Threads, class Block, class Work>
__device__ void on_tile(T* data, typename Block::TempStorage& storage, Work work) {
  T* const mine = data + (blockIdx.x * Threads + threadIdx.x) * items;
  T values[items];
  for (int i = 0; i < items; ++i) values[i] = mine[i];
  work(Block(storage), values);
  for (int i = 0; i < items; ++i) mine[i] = values[i];
}

template <class T, int Threads>
__global__ void radix_sort(T* data) {
  using block = cub::BlockRadixSort<T, Threads, items>;
  __shared__ typename block::TempStorage storage;
  on_tile<T, Threads, block>(data, storage, [](block all, T(&values)[items]) { all.Sort(values); });
}

template <class T, int Threads>
__global__ void merge_sort(T* data) {
  using block = cub::BlockMergeSort<T, Threads, items>;
  __shared__ typename block::TempStorage storage;
  on_tile<T, Threads, block>(data, storage, [](block all, T(&values)[items]) {
    all.Sort(values, [](T x, T y) { return x < y; });
  });
}

template <class T, int Threads>
__global__ void scan(T* data) {
  using block = cub::BlockScan<T, Threads>;
  __shared__ typename block::TempStorage storage;
  on_tile<T, Threads, block>(data, storage, [](block all, T(&values)[items]) { all.InclusiveSum(values, values); });
}

template <class T, int Threads>
__global__ void reduce(T* data) {
  using block = cub::BlockReduce<T, Threads>;
  __shared__ typename block::TempStorage storage;
  on_tile<T, Threads, block>(data, storage, [](block all, T(&values)[items]) { values[0] = all.Sum(values); });
}
