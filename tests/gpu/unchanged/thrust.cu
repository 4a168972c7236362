#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <cstdio>

int main() try {
  thrust::device_vector<long> keys(100000);
  thrust::sequence(keys.rbegin(), keys.rend());
  thrust::sort(keys.begin(), keys.end());
  std::printf("key %ld, sum %ld\n", static_cast<long>(keys[12345]), thrust::reduce(keys.begin(), keys.end()));
} catch (const std::exception& failure) {
  std::printf("error: %s\n", failure.what());
  return 1;
}
