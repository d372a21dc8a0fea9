// Kernels that use libcu++: a hash set, a lock, and producers and consumers.
#pragma once

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/std/array>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/utility>

constexpr cuda::std::int32_t kEmpty = -1;

// Open addressing. stats holds the number of distinct keys and the greatest key.
__global__ void insert_keys(int* slots, int capacity, const int* keys, int* stats) {
  const int key = keys[blockIdx.x * blockDim.x + threadIdx.x];
  cuda::atomic_ref<int, cuda::thread_scope_device> distinct(stats[0]), greatest(stats[1]);
  greatest.fetch_max(key, cuda::memory_order_relaxed);

  for (int at = key * 7 % capacity;; at = (at + 1) % capacity) {
    cuda::atomic_ref<int, cuda::thread_scope_device> slot(slots[at]);
    int expected = kEmpty;
    if (slot.compare_exchange_strong(expected, key, cuda::std::memory_order_relaxed)) {
      ++distinct;
      return;
    }
    if (expected == key) return;
  }
}

// The threads of a block take turns, from the last to the first.
__global__ void take_turns(float* out, cuda::std::array<float, 2> line) {
  __shared__ cuda::atomic<int, cuda::thread_scope_block> turn;
  __shared__ float value;
  if (threadIdx.x == 0) {
    value = cuda::std::numeric_limits<float>::epsilon() * (1 << 23);
    turn.store(blockDim.x - 1);
  }
  __syncthreads();

  while (turn.load(cuda::memory_order_acquire) != threadIdx.x) {
  }
  out[threadIdx.x] = value = line[0] * value + line[1];
  turn.fetch_sub(1, cuda::memory_order_release);
}

using barrier = cuda::barrier<cuda::thread_scope_block>;

// The first warp fills two buffers in turn, and the second sums what they held.
__global__ void produce_and_consume(const float* in, float* out, int batches) {
  __shared__ float buffer[2][32];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ barrier ready[2], filled[2];
  if (threadIdx.x < 2) {
    init(ready + threadIdx.x, blockDim.x);
    init(filled + threadIdx.x, blockDim.x);
  }
  __syncthreads();

  if (threadIdx.x < warpSize) {
    for (int i = 0; i < batches; ++i) {
      ready[i % 2].arrive_and_wait();
      buffer[i % 2][31 - threadIdx.x] = in[32 * i + threadIdx.x];
      (void)filled[i % 2].arrive();
    }
  } else {
    (void)ready[0].arrive();
    (void)ready[1].arrive();
    float sum = 0;
    for (int i = 0; i < batches; ++i) {
      barrier::arrival_token token = filled[i % 2].arrive();
      filled[i % 2].wait(cuda::std::move(token));
      sum += buffer[i % 2][threadIdx.x - 32];
      (void)ready[i % 2].arrive();
    }
    out[threadIdx.x - 32] = sum;
  }
}
