// Every thread of the grid updates the same few cells.
#pragma once

#include <cupric/kernel.hpp>

template <class T>
__global__ void update_integers(cupric::span<const T> in, T* cells, cupric::span<T> displaced) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&cells[0], in[i]);
  atomicMin(&cells[1], in[i]);
  atomicMax(&cells[2], in[i]);
  atomicAnd(&cells[3], in[i] | T(0x50));
  atomicOr(&cells[4], in[i] & T(0x333));
  atomicXor(&cells[5], in[i]);
  for (T seen = 0, expected = 1; seen != expected;) {
    expected = seen;
    seen = atomicCAS(&cells[6], expected, expected + 3);
  }
  displaced[i] = atomicExch(&cells[7], T(i) + 1);
}

/// Neighbouring 16-bit cells share a word.
template <class T>
__global__ void count_in_floats(T* cells, cupric::span<float> seen) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  seen[i] = static_cast<float>(atomicAdd(&cells[i % 2], T(1)));
}

template <int Wrap>
__global__ void update_counters(unsigned* cells, float* swapped, unsigned short* narrow) {
  __shared__ unsigned own;
  if (threadIdx.x == 0) own = 0;
  __syncthreads();
  atomicSub(&cells[0], 2);
  atomicInc(&cells[1], Wrap);
  atomicDec(&cells[2], Wrap);
  atomicAdd_block(&own, 1);
  atomicAdd_system(&cells[3], 1);
  if (atomicExch(swapped, 2.5f) == 0) atomicAdd(&cells[4], 1);
  if (atomicCAS(narrow, 0, 7) == 0) atomicAdd(&cells[5], 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicMax(&cells[6], own);
}
