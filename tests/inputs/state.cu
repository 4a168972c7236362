// Kernels that share every kind of state. It includes nothing, so that nvcc, NVRTC and clang all compile it.
#ifdef __clang__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define __managed__ __device__
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
extern "C" __device__ int printf(const char*, ...);
#endif

__device__ int counter = 5;
__device__ int host_only[3] = {11, 12, 13};
__device__ int* counter_address = &counter;
__managed__ int managed_total;
static __device__ int private_total = 100;
__constant__ int first_table[4] = {1, 2, 3, 4};
__constant__ int unused_table[8] = {9};
__constant__ int second_table[4] = {50, 60, 70, 80};
__shared__ int tile[8];
extern __shared__ int dynamic_tile[];

template <int N>
__device__ __noinline__ int times(int x) { return N * x; }
__device__ __noinline__ int plus_counter(int x) { return x + counter; }
static __device__ __noinline__ int squared(int x) { return x * x; }
template <int N>
__device__ __noinline__ int through_tile(int x) {
  static_cast<volatile int*>(tile)[x & 7] = x + N;
  return static_cast<volatile int*>(tile)[x & 7];
}
template <int N>
static __device__ __noinline__ int crowded(int* p) {
  int a[N];
#pragma unroll
  for (int i = 0; i < N; ++i) a[i] = p[i];
  int sum = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) p[i] = sum += a[i] * a[N - 1 - i];
  return sum;
}

using operation = int (*)(int);
__device__ operation operations[2] = {times<2>, times<3>};
__device__ operation remembered;

struct shape {
  __device__ virtual int corners() const = 0;
};
struct square : shape {
  __device__ __noinline__ int corners() const override { return 4; }
};
template <int N>
__device__ __noinline__ int count_corners(const shape& one) { return N * one.corners(); }

#define KERNEL extern "C" __global__ void
KERNEL add_to_counter(int* out) { out[0] = counter += 2; }
KERNEL read_counter(int* out) { out[0] = *counter_address + managed_total++; }
KERNEL add_to_private(int* out) { out[0] = private_total += 1; }
KERNEL read_private(int* out) { out[0] = private_total; }
KERNEL read_first(int* out) { out[0] = first_table[out[1] + 1]; }
KERNEL read_second(int* out) { out[0] = second_table[out[1] + 2]; }
KERNEL call_strong(int* out) { out[0] = plus_counter(out[1] + 1); }
KERNEL call_static(int* out) { out[0] = squared(out[1] + 6); }
KERNEL call_weak(int* out) { out[0] = times<2>(out[1] + 4); }
KERNEL remember(int* out) {
  remembered = times<3>;
  out[0] = 1;
}
KERNEL compare(int* out) { out[0] = (remembered == operations[1]) + 2 * (remembered == times<3>) + 4 * remembered(out[1] + 5); }
KERNEL call_virtual(int* out) { out[0] = count_corners<2>(square()); }
KERNEL use_tile(int* out) {
  __shared__ volatile int own[4];
  own[out[1]] = 3;
  static_cast<volatile int*>(dynamic_tile)[out[1]] = 20;
  out[0] = through_tile<1>(out[1] + 2) + own[0] + static_cast<volatile int*>(dynamic_tile)[0];
}
KERNEL use_tile_again(int* out) { out[0] = through_tile<1>(out[1] + 9); }
KERNEL __launch_bounds__(1024, 2) bounded(int* out) { out[0] = crowded<48>(out + 8) + 1; }
KERNEL unbounded(int* out) { out[0] = crowded<48>(out + 8) + 2; }
KERNEL print_one(int* out) { out[0] = printf("one %d\n", out[1]) + 30; }
KERNEL print_two(int* out) { out[0] = printf("two %d %d\n", out[1], counter) + 40; }
