#pragma once

#include <cupric/kernel.hpp>

__global__ void debugged(int* out) {
  __shared__ int staged[8];
  staged[threadIdx.x] = 100 + threadIdx.x;
  __syncthreads();
  const int neighbour = staged[7 - threadIdx.x];
  out[threadIdx.x] = neighbour;
}
constexpr int debugged_store_line = __LINE__ - 2;
