// The loss, gradients and optimiser of a transformer.
#pragma once

#include "common.cuh"

// A block to a row. The logits are replaced by their gradients.
__global__ void __launch_bounds__(1024, 1)
    fused_classifier(floatX* logits, float* losses, const int* targets, float dloss, int V) {
  int64_t idx = gridDim.x - (blockIdx.x + 1);
  floatX* row = logits + idx * V;

  float maximum = -INFINITY, sum = 0.0f;
  for (int i = threadIdx.x; i < V; i += blockDim.x) maximum = fmaxf(maximum, (float)row[i]);
  maximum = blockReduce<warpReduceMax>(maximum, -INFINITY);
  for (int i = threadIdx.x; i < V; i += blockDim.x) sum += expf((float)row[i] - maximum);
  sum = blockReduce<warpReduceSum>(sum);

  if (threadIdx.x == 0) losses[idx] = logf(sum) + maximum - (float)row[targets[idx]];
  __syncthreads();
  for (int i = threadIdx.x; i < V; i += blockDim.x) {
    float probability = expf((float)row[i] - maximum) / sum;
    __stcs(row + i, (floatX)((probability - (i == targets[idx] ? 1.0f : 0.0f)) * dloss));
  }
}

// Adds to one element of a pair, since pairs have had atomics for longer.
__device__ void atomicAddX(__nv_bfloat16* address, __nv_bfloat16 value) {
  uintptr_t bits = reinterpret_cast<uintptr_t>(address);
  __nv_bfloat162* pair = reinterpret_cast<__nv_bfloat162*>(bits & ~uintptr_t(0x3));
  __nv_bfloat16 zero = __ushort_as_bfloat16(0);
  atomicAdd(pair, (bits & 0x3) ? __halves2bfloat162(zero, value) : __halves2bfloat162(value, zero));
}

__global__ void encoder_backward(floatX* dwte, const floatX* dout, const int* tokens, int T, int C) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx < T * C) atomicAddX(dwte + tokens[idx / C] * C + idx % C, dout[idx]);
}

// A warp to a pair of columns, which it sums in half precision.
__global__ void bias_backward(__half* dbias, const __half* dout, int rows, int C) {
  __half2 sum = make_half2(0.0f, 0.0f);
  for (int r = threadIdx.x; r < rows; r += WARP_SIZE) sum += ((const __half2*)(dout + r * C))[blockIdx.x];
  for (int offset = 16; offset > 0; offset /= 2)
    sum = __hadd2(sum, __shfl_down_sync(0xffffffff, sum, offset));
  if (threadIdx.x == 0) {
    atomicAdd(dbias + 2 * blockIdx.x, __low2half(sum));
    atomicAdd(dbias + 2 * blockIdx.x + 1, __high2half(sum));
  }
}

template <class T>
__global__ void global_norm_squared(float* out, const T* data, size_t count) {
  float sum = 0.f;
  for (size_t i = threadIdx.x + blockDim.x * blockIdx.x; i < count; i += blockDim.x * gridDim.x) {
    sum += (float)data[i] * (float)data[i];
  }
  sum = blockReduce<warpReduceSum>(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

__device__ __host__ constexpr unsigned int hash_index(unsigned int x, unsigned int seed) {
  x = (x ^ seed) * 0x9e3779b1u;
  return (x ^ (x >> 15)) * 0x85ebca6bu;
}

// Rounds away from zero with the probability that the dropped bits stand for.
__device__ __forceinline__ void stochastic_rounding(float in, __nv_bfloat16* out, unsigned int random) {
  unsigned int bits = __float_as_uint(in);
  *out = __float2bfloat16_rz(__uint_as_float(bits + (random >> 16)));
}

__device__ float interpolate(float start, float end, float weight) {
  return fma(weight, end, fma(-weight, start, start));
}

template <typename Tp, typename Tg>
__global__ void adamw_update(Tp* params, float* master, const Tg* grads, float* m_memory, float* v_memory,
                             size_t n, float learning_rate, float beta1, float beta2, int t,
                             float weight_decay) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx >= n) return;

  float grad = (float)grads[idx];
  float m = m_memory[idx] = interpolate(grad, m_memory[idx], beta1);
  float v = v_memory[idx] = interpolate(grad * grad, v_memory[idx], beta2);
  m /= 1.0f - powf(beta1, t);
  v /= 1.0f - powf(beta2, t);
  master[idx] -= learning_rate * (m / (sqrtf(v) + 1e-8f) + weight_decay * master[idx]);
  stochastic_rounding(master[idx], &params[idx], hash_index(idx, t));
}
