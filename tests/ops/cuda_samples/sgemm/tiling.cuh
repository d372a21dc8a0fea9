// C = alpha * A * B + beta * C for row-major floats, with more tiling at each step.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cstdlib>

#define CEIL_DIV(M, N) (((M) + (N)-1) / (N))

template <const int BLOCKSIZE>
__global__ void sgemm_shared(int M, int N, int K, float alpha, const float* A, const float* B, float beta,
                             float* C) {
  __shared__ float As[BLOCKSIZE][BLOCKSIZE], Bs[BLOCKSIZE][BLOCKSIZE];
  const uint tx = threadIdx.x % BLOCKSIZE, ty = threadIdx.x / BLOCKSIZE;
  const uint row = blockIdx.y * BLOCKSIZE + ty, col = blockIdx.x * BLOCKSIZE + tx;

  float sum = 0.0;
  for (int tile = 0; tile < CEIL_DIV(K, BLOCKSIZE); ++tile) {
    const uint k = tile * BLOCKSIZE;
    As[ty][tx] = (row < M && k + tx < K) ? A[row * K + k + tx] : 0.0f;
    Bs[ty][tx] = (k + ty < K && col < N) ? B[(k + ty) * N + col] : 0.0f;
    __syncthreads();
    for (int i = 0; i < BLOCKSIZE; ++i) sum += As[ty][i] * Bs[i][tx];
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = alpha * sum + beta * C[row * N + col];
}

template <const int BM, const int BN, const int BK, const int TM, const int TN>
__global__ void __launch_bounds__((BM * BN) / (TM * TN), 1)
    sgemm_block_tiling(int, int N, int K, float alpha, const float* A, const float* B, float beta, float* C) {
  constexpr uint threads = (BM * BN) / (TM * TN);
  assert(threads == blockDim.x);
  __shared__ float As[BM * BK], Bs[BK * BN];
  const int threadCol = threadIdx.x % (BN / TN), threadRow = threadIdx.x / (BN / TN);
  A += blockIdx.y * BM * K;
  B += blockIdx.x * BN;
  C += blockIdx.y * BM * N + blockIdx.x * BN;

  float results[TM * TN] = {0.0}, regM[TM] = {0.0}, regN[TN] = {0.0};
  for (uint bk = 0; bk < K; bk += BK) {
    for (uint i = threadIdx.x; i < BM * BK; i += threads) As[i] = A[i / BK * K + bk + i % BK];
    for (uint i = threadIdx.x; i < BK * BN; i += threads) Bs[i] = B[(bk + i / BN) * N + i % BN];
    __syncthreads();
    for (uint k = 0; k < BK; ++k) {
      for (uint i = 0; i < TM; ++i) regM[i] = As[(threadRow * TM + i) * BK + k];
      for (uint i = 0; i < TN; ++i) regN[i] = Bs[k * BN + threadCol * TN + i];
      for (uint m = 0; m < TM; ++m) {
        for (uint n = 0; n < TN; ++n) results[m * TN + n] += regM[m] * regN[n];
      }
    }
    __syncthreads();
  }
  for (uint m = 0; m < TM; ++m) {
    for (uint n = 0; n < TN; ++n) {
      float& c = C[(threadRow * TM + m) * N + threadCol * TN + n];
      c = alpha * results[m * TN + n] + beta * c;
    }
  }
}

#define FLOAT4(value) (reinterpret_cast<float4*>(&(value))[0])

// Loads four floats at a time, and transposes A on the way.
template <const int BM, const int BN, const int BK, const int THREADS>
__device__ void load_tiles(int N, int K, float* A, float* B, float* As, float* Bs) {
  for (uint i = threadIdx.x * 4; i < BM * BK; i += THREADS * 4) {
    const uint row = i / BK, k = i % BK;
    const float4 a = FLOAT4(A[row * K + k]);
    As[(k + 0) * BM + row] = a.x;
    As[(k + 1) * BM + row] = a.y;
    As[(k + 2) * BM + row] = a.z;
    As[(k + 3) * BM + row] = a.w;
  }
  for (uint i = threadIdx.x * 4; i < BK * BN; i += THREADS * 4)
    FLOAT4(Bs[i]) = FLOAT4(B[i / BN * N + i % BN]);
}

__device__ __forceinline__ void update4(float& first, const float* sums, float alpha, float beta) {
  float4 c = FLOAT4(first);
  FLOAT4(first) = make_float4(alpha * sums[0] + beta * c.x, alpha * sums[1] + beta * c.y,
                              alpha * sums[2] + beta * c.z, alpha * sums[3] + beta * c.w);
}

template <const int BM, const int BN, const int BK>
__global__ void sgemm_vectorized(int, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  __shared__ __align__(16) float As[BK * BM];
  __shared__ __align__(16) float Bs[BK * BN];
  const int col = threadIdx.x % (BN / 4) * 4, row = threadIdx.x / (BN / 4) * 4;

  float results[4][4] = {};
  for (uint bk = 0; bk < K; bk += BK) {
    load_tiles<BM, BN, BK, BM * BN / 16>(N, K, A + blockIdx.y * BM * K + bk, B + bk * N + blockIdx.x * BN, As,
                                         Bs);
    __syncthreads();
#pragma unroll
    for (uint k = 0; k < BK; ++k) {
      float regM[4], regN[4];
      FLOAT4(regM[0]) = FLOAT4(As[k * BM + row]);
      FLOAT4(regN[0]) = FLOAT4(Bs[k * BN + col]);
      for (int m = 0; m < 4; ++m) {
        for (int n = 0; n < 4; ++n) results[m][n] += regM[m] * regN[n];
      }
    }
    __syncthreads();
  }
  for (int m = 0; m < 4; ++m)
    update4(C[(blockIdx.y * BM + row + m) * N + blockIdx.x * BN + col], results[m], alpha, beta);
}

const int WARPSIZE = 32;

// A warp has WM by WN of the block's tile, which it covers in steps of 16 by 32.
template <const int BM, const int BN, const int BK, const int WM, const int WN, const int THREADS>
__global__ void __launch_bounds__(THREADS)
    sgemm_warp_tiling(int, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  constexpr uint MITER = WM / 16, NITER = WN / 32;
  __shared__ float As[BK * BM];
  __shared__ float Bs[BK * BN];
  const uint warp = threadIdx.x / WARPSIZE, lane = threadIdx.x % WARPSIZE;
  const uint row = warp / (BN / WN) * WM + lane / 8 * 4, col = warp % (BN / WN) * WN + lane % 8 * 4;

  float results[MITER * 4][NITER * 4] = {};
  for (uint bk = 0; bk < K; bk += BK) {
    load_tiles<BM, BN, BK, THREADS>(N, K, A + blockIdx.y * BM * K + bk, B + bk * N + blockIdx.x * BN, As, Bs);
    __syncthreads();
    for (uint k = 0; k < BK; ++k) {
      for (uint m = 0; m < MITER * 4; ++m) {
        for (uint n = 0; n < NITER * 4; ++n) {
          results[m][n] += As[k * BM + row + m / 4 * 16 + m % 4] * Bs[k * BN + col + n / 4 * 32 + n % 4];
        }
      }
    }
    __syncthreads();
  }
  C += (blockIdx.y * BM + row) * N + blockIdx.x * BN + col;
  for (uint m = 0; m < MITER * 4; ++m) {
    for (uint n = 0; n < NITER; ++n)
      update4(C[(m / 4 * 16 + m % 4) * N + n * 32], &results[m][n * 4], alpha, beta);
  }
}
