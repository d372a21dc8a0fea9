// Indices, barriers and fences.
#pragma once

#include <cupric/kernel.hpp>

__global__ void number_threads(cupric::span<int, 6> out) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  out(blockIdx.z, blockIdx.y, blockIdx.x, threadIdx.z, threadIdx.y, threadIdx.x) =
      block * blockDim.x * blockDim.y * blockDim.z + thread;
}

__global__ void vote_at_barriers(cupric::span<int, 2> out) {
  const int t = threadIdx.x;
  out(t, 0) = __syncthreads_count(t % 3 == 0);
  out(t, 1) = __syncthreads_and(t < 1000) != 0;
  out(t, 2) = __syncthreads_and(t != 40) != 0;
  out(t, 3) = __syncthreads_or(t == 40) != 0;
  out(t, 4) = __syncthreads_or(t < 0) != 0;
}

/// The block that finishes last adds up what all of them wrote.
__global__ void sum_in_last_block(volatile int* parts, unsigned* finished, int* total) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = blockIdx.x + 1;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd(total, parts[threadIdx.x]);
  __threadfence_system();
}

/// The warps take turns, from the last to the first.
__global__ void take_turns(int* order) {
  __shared__ int turn;
  if (threadIdx.x == 0) turn = 0;
  __syncthreads();
  if (threadIdx.x % 32 != 0) return;
  const int warp = threadIdx.x / 32, own_turn = blockDim.x / 32 - 1 - warp;
  while (atomicAdd(&turn, 0) != own_turn) __nanosleep(20);
  __threadfence_block();
  order[0] = order[0] * 10 + warp + 1;
  __threadfence_block();
  atomicAdd(&turn, 1);
}

__global__ void greet(int number, double fraction) {
  if (threadIdx.x == 2) printf("%s %u: %d %.2f %lld\n", "thread", threadIdx.x, number, fraction, 1LL << 40);
}
