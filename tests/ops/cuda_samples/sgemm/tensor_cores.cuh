// The same product on tensor cores.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <type_traits>

using namespace nvcuda;

// A warp to a tile of C. B is stored by columns.
template <int WMMA_M, int WMMA_N, int WMMA_K, typename In, typename Out, typename Element = In>
__global__ void wmma_gemm(int M, int N, int K, Out alpha, const In* A, const In* B, Out beta, Out* C) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize * WMMA_M;
  int col = (blockIdx.y * blockDim.y + threadIdx.y) * WMMA_N;
  if (row >= M || col >= N) return;

  wmma::fragment<wmma::matrix_a, WMMA_M, WMMA_N, WMMA_K, Element, wmma::row_major> a_frag;
  wmma::fragment<wmma::matrix_b, WMMA_M, WMMA_N, WMMA_K, Element, wmma::col_major> b_frag;
  wmma::fragment<wmma::accumulator, WMMA_M, WMMA_N, WMMA_K, Out> acc_frag, c_frag;
  wmma::fill_fragment(acc_frag, 0.0f);

  for (int k = 0; k < K; k += WMMA_K) {
    wmma::load_matrix_sync(a_frag, A + row * K + k, K);
    wmma::load_matrix_sync(b_frag, B + col * K + k, K);
    if constexpr (std::is_same_v<In, float>) {
      for (int t = 0; t < a_frag.num_elements; t++) a_frag.x[t] = wmma::__float_to_tf32(a_frag.x[t]);
      for (int t = 0; t < b_frag.num_elements; t++) b_frag.x[t] = wmma::__float_to_tf32(b_frag.x[t]);
    }
    wmma::mma_sync(acc_frag, a_frag, b_frag, acc_frag);
  }

  wmma::load_matrix_sync(c_frag, C + row * N + col, N, wmma::mem_row_major);
  for (int i = 0; i < c_frag.num_elements; i++) c_frag.x[i] = alpha * acc_frag.x[i] + beta * c_frag.x[i];
  wmma::store_matrix_sync(C + row * N + col, c_frag, N, wmma::mem_row_major);
}

// Floats become halves in shared memory. Each of four warps has 2 by 2 fragments of a 64 by 64 tile.
__global__ void wmma_gemm_staged(int, int N, int K, float alpha, float* A, float* B, float beta, float* C) {
  constexpr int SKEW = 8;
  __shared__ __align__(32) half As[64][16 + SKEW];
  __shared__ __align__(32) half Bs[16][64 + SKEW];
  const int warp = threadIdx.x / 32, warpRow = warp / 2 * 32, warpCol = warp % 2 * 32;
  C += (blockIdx.y * 64 + warpRow) * N + blockIdx.x * 64 + warpCol;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc[2][2];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    auto& tile = acc[i / 2][i % 2];
    wmma::load_matrix_sync(tile, C + i / 2 * 16 * N + i % 2 * 16, N, wmma::mem_row_major);
    for (int t = 0; t < tile.num_elements; t++) tile.x[t] *= beta / alpha;
  }

  for (int k = 0; k < K; k += 16) {
    for (int i = threadIdx.x; i < 64 * 16; i += blockDim.x) {
      As[i / 16][i % 16] = __float2half(A[(blockIdx.y * 64 + i / 16) * K + k + i % 16]);
      Bs[i / 64][i % 64] = B[(k + i / 64) * N + blockIdx.x * 64 + i % 64];
    }
    __syncthreads();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
    for (int i = 0; i < 4; i++) {
      wmma::load_matrix_sync(a, &As[warpRow + i / 2 * 16][0], 16 + SKEW);
      wmma::load_matrix_sync(b, &Bs[0][warpCol + i % 2 * 16], 64 + SKEW);
      wmma::mma_sync(acc[i / 2][i % 2], a, b, acc[i / 2][i % 2]);
    }
    __syncthreads();
  }

  for (int i = 0; i < 4; i++) {
    auto& tile = acc[i / 2][i % 2];
    for (float& element : tile.x) element *= alpha;
    wmma::store_matrix_sync(C + i / 2 * 16 * N + i % 2 * 16, tile, N, wmma::mem_row_major);
  }
}
