#pragma once

#include <cupric/kernel.hpp>

/// The program has another kernel of this name.
__global__ void use_neighbours(int* out) {
  extern __shared__ int plugin_scratch[];
  plugin_scratch[threadIdx.x] = 41;
  __syncthreads();
  if (threadIdx.x == 0) *out = plugin_scratch[1];
}
