// The forward pass of a transformer.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "common.cuh"

__global__ void encoder_forward(floatX* out, const int* tokens, const floatX* wte, const floatX* wpe, int T,
                                int C) {
  int idx = (blockIdx.x * blockDim.x + threadIdx.x) * x128::size;
  if (idx >= T * C) return;
  int t = idx / C, c = idx % C;

  x128 token = load128cs(wte + tokens[t] * C + c), position = load128cs(wpe + t * C + c), sum = x128::zeros();
  for (int k = 0; k < x128::size; k++) sum[k] = (floatX)((float)token[k] + (float)position[k]);
  store128(out + idx, sum);
}

// A warp to a row.
__global__ void layernorm_forward(floatX* __restrict__ out, float* __restrict__ mean,
                                  float* __restrict__ rstd, const floatX* __restrict__ inp,
                                  const floatX* __restrict__ weight, const floatX* __restrict__ bias, int N,
                                  int C) {
  namespace cg = cooperative_groups;
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  int idx = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
  if (idx >= N) return;
  const floatX* x = inp + idx * C;

  float sum = 0.0f;
  for (int i = warp.thread_rank(); i < C; i += warp.size()) sum += (float)x[i];
  float m = cg::reduce(warp, sum, cg::plus<float>{}) / C;

  sum = 0.0f;
  for (int i = warp.thread_rank(); i < C; i += warp.size()) sum += ((float)x[i] - m) * ((float)x[i] - m);
  float s = rsqrtf(cg::reduce(warp, sum, cg::plus<float>{}) / C + 1e-5f);
  if (warp.thread_rank() == 0) {
    __stcs(mean + idx, m);
    __stcs(rstd + idx, s);
  }

  for (int c = warp.thread_rank(); c < C; c += warp.size()) {
    float n = s * ((float)__ldcs(x + c) - m);
    __stcs(out + idx * C + c, (floatX)(n * (float)weight[c] + (float)bias[c]));
  }
}

// A warp to a row again, with the weights in shared memory. Warps without a row leave before the others are
// done.
__global__ void residual_rmsnorm_forward(floatX* residual, floatX* normed, const floatX* inp,
                                         const floatX* weight, int N, int C) {
  extern __shared__ char params[];
  x128* s_weight = reinterpret_cast<x128*>(params);
  x128* s_row = s_weight + (1 + threadIdx.y) * C / x128::size;

  for (int i = (threadIdx.x + WARP_SIZE * threadIdx.y) * x128::size; i < C;
       i += blockDim.y * WARP_SIZE * x128::size) {
    s_weight[i / x128::size] = load128(weight + i);
  }
  __syncthreads();
  int idx = blockIdx.x * blockDim.y + threadIdx.y;
  if (idx >= N) return;

  float squares = 0.0f;
  for (int c = threadIdx.x * x128::size; c < C; c += WARP_SIZE * x128::size) {
    x128 sum = load128cs(residual + idx * C + c);
    const x128 update = load128cs(inp + idx * C + c);
    for (int k = 0; k < x128::size; ++k) {
      sum[k] += update[k];
      squares += __bfloat162float(sum[k]) * __bfloat162float(sum[k]);
    }
    store128cs(residual + idx * C + c, sum);
    s_row[c / x128::size] = sum;
  }
  float scale = rsqrtf(warpReduceSum(squares) / C + 1e-5f);
  __syncthreads();

  for (int c = threadIdx.x * x128::size; c < C; c += WARP_SIZE * x128::size) {
    x128 row = s_row[c / x128::size];
    for (int k = 0; k < x128::size; ++k) row[k] = scale * (float)row[k] * (float)s_weight[c / x128::size][k];
    store128cs(normed + idx * C + c, row);
  }
}

#define GELU_SCALING_FACTOR sqrtf(2.0f / 3.14159265f)

__global__ void gelu_forward(floatX* out, const floatX* inp) {
  int idx = (blockIdx.x * blockDim.x + threadIdx.x) * x128::size;
  x128 packed = load128cs(inp + idx);
  for (int k = 0; k < packed.size; ++k) {
    float x = (float)packed[k];
    packed[k] = (floatX)(0.5f * x * (1.0f + tanhf(GELU_SCALING_FACTOR * (x + 0.044715f * x * x * x))));
  }
  store128(out + idx, packed);
}

// silu(gate) * up, on pairs of halves.
__global__ void swiglu_forward(half* out, const half* gate, const half* up, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (2 * i >= n) return;
  const half2 one = __float2half2_rn(1.0f);
  half2 g = __ldg(reinterpret_cast<const half2*>(gate) + i);
  half2 sigmoid = h2rcp(__hadd2(one, h2exp(__hneg2(g))));
  reinterpret_cast<half2*>(out)[i] = g * sigmoid * reinterpret_cast<const half2*>(up)[i];
}

struct __align__(8) RunningSoftmax { float maximum, sum; };

__device__ __forceinline__ RunningSoftmax merge_softmax(RunningSoftmax a, RunningSoftmax b) {
  float maximum = fmaxf(a.maximum, b.maximum);
  return {maximum, a.sum * __expf(a.maximum - maximum) + b.sum * __expf(b.maximum - maximum)};
}

__global__ void softmax_forward_online(float* out, const float* inp, int N, int C) {
  namespace cg = cooperative_groups;
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int idx = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
  if (idx >= N) return;

  RunningSoftmax running = {-FLT_MAX, 0.0f};
  for (int i = warp.thread_rank(); i < C; i += warp.size())
    running = merge_softmax(running, {inp[idx * C + i], 1.0f});
  running = cg::reduce(warp, running, merge_softmax);
  for (int i = warp.thread_rank(); i < C; i += warp.size()) {
    __stcs(out + idx * C + i, expf(inp[idx * C + i] - running.maximum) / running.sum);
  }
}

// Causal attention without the matrix of scores. A block has a head's tile of queries, one to a thread.
template <int TILE, int D>
__global__ void flash_attention_forward(half* O, const half* Q, const half* K, const half* V, int T,
                                        float scale) {
  __shared__ half2 s_k[TILE][D / 2], s_v[TILE][D / 2];
  const int head = blockIdx.y * T * D, row = blockIdx.x * TILE + threadIdx.x;

  float2 q[D / 2], o[D / 2] = {};
  for (int d = 0; d < D / 2; d++) q[d] = __half22float2(((const half2*)(Q + head + row * D))[d]);
  float m = -INFINITY, l = 0.0f;

  for (int first = 0; first <= blockIdx.x * TILE; first += TILE) {
    for (int d = 0; d < D / 2; d++) {
      s_k[threadIdx.x][d] = ((const half2*)(K + head + (first + threadIdx.x) * D))[d];
      s_v[threadIdx.x][d] = ((const half2*)(V + head + (first + threadIdx.x) * D))[d];
    }
    __syncthreads();
    for (int j = 0; j < TILE && first + j <= row; j++) {
      float score = 0.0f;
#pragma unroll
      for (int d = 0; d < D / 2; d++)
        score += q[d].x * __low2float(s_k[j][d]) + q[d].y * __high2float(s_k[j][d]);
      float m_new = max(m, score * scale), keep = __expf(m - m_new), p = __expf(score * scale - m_new);
      for (int d = 0; d < D / 2; d++) {
        o[d].x = o[d].x * keep + p * __half2float(s_v[j][d].x);
        o[d].y = o[d].y * keep + p * __half2float(s_v[j][d].y);
      }
      l = l * keep + p;
      m = m_new;
    }
    __syncthreads();
  }
  for (int d = 0; d < D / 2; d++)
    ((half2*)(O + head + row * D))[d] = __floats2half2_rn(o[d].x / l, o[d].y / l);
}

// A warp to a row of 8-bit weights, which has one scale.
__global__ void quantized_matvec(half* out, const int8_t* weights, const half* scales, const int8_t* x,
                                 int C) {
  weights += blockIdx.x * C;
  int sum = 0;
  for (int i = threadIdx.x; i < C / 4; i += WARP_SIZE) {
#if __CUDA_ARCH__ >= 610
    sum = __dp4a(((const int*)weights)[i], ((const int*)x)[i], sum);
#else
    for (int k = 4 * i; k < 4 * i + 4; k++) sum += weights[k] * x[k];
#endif
  }
  for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(0xffffffff, sum, mask, 32);
  if (threadIdx.x == 0) out[blockIdx.x] = __hmul(__int2half_rn(sum), scales[blockIdx.x]);
}
