// What only `cupric-embed --compile` can give a host's compiler.
#pragma once

namespace filling {
template <class T>
__global__ void fill_with(T* a, T value) {
  a[blockIdx.x * blockDim.x + threadIdx.x] = value;
}
}  // namespace filling

__global__ void lane_of(unsigned* out, bool uses_ptx) {
  unsigned lane = 7;
  if (uses_ptx) __asm__ __volatile__("mov.u32 %0, %%laneid;" : "=r"(lane));  // spelled_ptx
  *out = lane;
}

// clang-format off
inline void fill_from_host(int* a, int blocks) {
  const dim3 threads(2);
  filling::fill_with<int><<<blocks, threads>>>(a, 3.0);
  filling::fill_with<<<1, 1, 0, 0>>>(a, 4);
}

#define FILL_ROW(row, value) \
  ::filling::fill_with<int><<<1, \
                              2>>>(row, value)
__global__ void fill_from_kernel(int* a) { FILL_ROW(a + 2 * threadIdx.x, threadIdx.x + 1); }
// clang-format on
