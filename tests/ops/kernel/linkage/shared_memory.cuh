// Every `extern __shared__` array is the block's dynamic shared memory, whatever its name and type.
#pragma once

#include "nested/innermost.cuh"

extern __shared__ int at_file_scope[];

namespace staging {

__device__ inline int read_back(int i) {
  extern __shared__ int in_namespace[];
  return in_namespace[i];
}

template <class T>
__global__ void reverse(T* a) {
  extern __shared__ __align__(16) unsigned char raw_bytes[];
  T* staged = reinterpret_cast<T*>(raw_bytes);
  a += blockIdx.x * blockDim.x;
  staged[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

}  // namespace staging

__global__ void alias_shared(int* out) {
  __shared__ int apart[4];
  at_file_scope[threadIdx.x] = threadIdx.x;
  apart[threadIdx.x] = 100;
  __syncthreads();
  const int other = 3 - threadIdx.x;
  out[threadIdx.x] = staging::read_back(other) + 10 * cupric::dynamic_shared<int>()[other] + apart[other];
}
