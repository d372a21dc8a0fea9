#pragma once

#include <cupric/kernel.hpp>

__global__ void add_index(int* a) { a[threadIdx.x] += static_cast<int>(threadIdx.x); }
__global__ void double_each(int* a) { a[threadIdx.x] *= 2; }

/// The tail launch comes first in the text, and runs last.
__global__ void launch_with_chevrons(int* a) {
#ifdef __CUDA_ARCH__
  // clang-format off
  double_each<<<1, 4, 0, cudaStreamTailLaunch>>>(a);
  add_index<<<1, 4>>>(a);
  // clang-format on
#else
  cupric::launch<add_index>({.threads = 4}, a);
  cupric::launch<double_each>({.threads = 4}, a);
#endif
}
