// The same product, with each tile copied while the one before is multiplied. Blocks are 16 by 16.
#pragma once

#include <cooperative_groups.h>
#include <cuda_pipeline.h>
#include <cuda_runtime.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

constexpr int TILE = 16;

namespace {

template <typename Waiter>
__device__ void copy_tiles(int N, int K, const float* A, const float* B, float (*As)[TILE], float (*Bs)[TILE],
                           int k, int thread, Waiter& waiter) {
  if (thread >= TILE * TILE / 4) return;
  const int row = thread / 4, col = thread % 4 * 4;
  const auto bytes = cuda::aligned_size_t<sizeof(float4)>(sizeof(float4));
  cuda::memcpy_async(&As[row][col], &A[(blockIdx.y * TILE + row) * K + k + col], bytes, waiter);
  cuda::memcpy_async(&Bs[row][col], &B[(k + row) * N + blockIdx.x * TILE + col], bytes, waiter);
}

__device__ float multiply_tiles(float (*As)[TILE], float (*Bs)[TILE]) {
  float sum = 0.0f;
#pragma unroll
  for (int k = 0; k < TILE; ++k) sum += As[threadIdx.y][k] * Bs[k][threadIdx.x];
  return sum;
}

__device__ void write_result(int N, float alpha, float sum, float beta, float* C) {
  float* c = &C[(blockIdx.y * TILE + threadIdx.y) * N + blockIdx.x * TILE + threadIdx.x];
  *c = alpha * sum + beta * *c;
}

}  // namespace

__global__ void sgemm_double_buffered(int, int N, int K, float alpha, float* A, float* B, float beta,
                                      float* C) {
  auto block = cooperative_groups::this_thread_block();
  __shared__ __align__(16) float As[2][TILE][TILE];
  __shared__ __align__(16) float Bs[2][TILE][TILE];
  __shared__ cuda::barrier<cuda::thread_scope::thread_scope_block> frontBarrier;
  __shared__ cuda::barrier<cuda::thread_scope::thread_scope_block> backBarrier;
  auto front = &frontBarrier, back = &backBarrier;
  if (block.thread_rank() == 0) {
    init(&frontBarrier, block.size());
    init(&backBarrier, block.size());
  }
  __syncthreads();

  float sum = 0.0f;
  copy_tiles(N, K, A, B, As[0], Bs[0], 0, block.thread_rank(), *front);
  for (int k = 0, now = 0; k < K; k += TILE, now ^= 1) {
    if (k + TILE < K) copy_tiles(N, K, A, B, As[now ^ 1], Bs[now ^ 1], k + TILE, block.thread_rank(), *back);
    front->arrive_and_wait();
    sum += multiply_tiles(As[now], Bs[now]);
    auto previous = front;
    front = back;
    back = previous;
    __syncthreads();
  }
  write_result(N, alpha, sum, beta, C);
}

template <int STAGES>
__global__ void sgemm_multistage(int, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  auto block = cooperative_groups::this_thread_block();
  __shared__ alignas(alignof(float4)) float As[STAGES][TILE][TILE];
  __shared__ alignas(alignof(float4)) float Bs[STAGES][TILE][TILE];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
  auto pipe = cuda::make_pipeline(block, &state);

  float sum = 0.0f;
  for (int tile = 0, fetched = 0; tile < K / TILE; ++tile) {
    for (; fetched < K / TILE && fetched < tile + STAGES; ++fetched) {
      pipe.producer_acquire();
      copy_tiles(N, K, A, B, As[fetched % STAGES], Bs[fetched % STAGES], fetched * TILE, block.thread_rank(),
                 pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    sum += multiply_tiles(As[tile % STAGES], Bs[tile % STAGES]);
    pipe.consumer_release();
  }
  write_result(N, alpha, sum, beta, C);
}

// Blocks are 16 by 20, and the last 64 threads only copy.
__global__ void sgemm_specialized(int, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  auto block = cooperative_groups::this_thread_block();
  __shared__ __align__(16) float As[2][TILE][TILE];
  __shared__ __align__(16) float Bs[2][TILE][TILE];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const auto role = threadIdx.y < TILE ? cuda::pipeline_role::consumer : cuda::pipeline_role::producer;
  auto pipe = cuda::make_pipeline(block, &state, role);

  if (role == cuda::pipeline_role::producer) {
    for (int tile = 0; tile < K / TILE; ++tile) {
      pipe.producer_acquire();
      copy_tiles(N, K, A, B, As[tile % 2], Bs[tile % 2], tile * TILE, block.thread_rank() - TILE * TILE,
                 pipe);
      pipe.producer_commit();
    }
  } else {
    float sum = 0.0f;
    for (int tile = 0; tile < K / TILE; ++tile) {
      pipe.consumer_wait();
      sum += multiply_tiles(As[tile % 2], Bs[tile % 2]);
      pipe.consumer_release();
    }
    write_result(N, alpha, sum, beta, C);
  }
}

__global__ void sgemm_primitives(int, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  __shared__ float As[2][TILE][TILE], Bs[2][TILE][TILE];
  const int x = threadIdx.x, y = threadIdx.y;
  auto fetch = [&](int tile) {
    if (tile < K / TILE) {
      __pipeline_memcpy_async(&As[tile % 2][y][x], &A[(blockIdx.y * TILE + y) * K + tile * TILE + x],
                              sizeof(float));
      __pipeline_memcpy_async(&Bs[tile % 2][y][x], &B[(tile * TILE + y) * N + blockIdx.x * TILE + x],
                              sizeof(float));
    }
    __pipeline_commit();
  };

  float sum = 0.0f;
  fetch(0);
  for (int tile = 0; tile < K / TILE; ++tile) {
    fetch(tile + 1);
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += multiply_tiles(As[tile % 2], Bs[tile % 2]);
    __syncthreads();
  }
  write_result(N, alpha, sum, beta, C);
}
