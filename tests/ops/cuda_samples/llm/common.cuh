// What the kernels of a bfloat16 transformer share: 128-bit accesses, and sums over a warp or a block.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef __nv_bfloat16 floatX;

#define WARP_SIZE 32U

template <class ElementType>
struct alignas(16) Packed128 {
  static constexpr const size_t size = sizeof(int4) / sizeof(ElementType);

  Packed128() = default;
  __device__ explicit Packed128(int4 bits) { memcpy((void*)&payload, &bits, sizeof(bits)); }
  __device__ static Packed128 constant(ElementType value) {
    Packed128 result;
    for (int k = 0; k < size; ++k) result.payload[k] = value;
    return result;
  }
  __device__ static Packed128 zeros() { return constant(0.f); }

  __device__ ElementType& operator[](int index) { return payload[index]; }
  __device__ const ElementType& operator[](int index) const { return payload[index]; }
  __device__ int4 get_bits() const {
    int4 bits;
    memcpy(&bits, &payload, sizeof(bits));
    return bits;
  }

  ElementType payload[size];
};

typedef Packed128<floatX> x128;

template <class T>
__device__ Packed128<T> load128(const T* address) {
  return Packed128<T>{*reinterpret_cast<const int4*>(address)};
}
template <class T>
__device__ Packed128<T> load128cs(const T* address) {
  return Packed128<T>{__ldcs(reinterpret_cast<const int4*>(address))};
}
template <class T>
__device__ void store128(T* target, Packed128<T> value) {
  *reinterpret_cast<int4*>(target) = value.get_bits();
}
template <class T>
__device__ void store128cs(T* target, Packed128<T> value) {
  __stcs(reinterpret_cast<int4*>(target), value.get_bits());
}

__device__ inline float warpReduceSum(float val) {
  for (int offset = 16; offset > 0; offset /= 2) val += __shfl_xor_sync(0xFFFFFFFF, val, offset);
  return val;
}
__device__ inline float warpReduceMax(float val) {
  for (int offset = 16; offset > 0; offset /= 2) val = fmaxf(val, __shfl_xor_sync(0xFFFFFFFF, val, offset));
  return val;
}

using reduction_func_t = float (*)(float);

template <reduction_func_t warp_reduction>
__device__ inline float blockReduce(float val, float out_of_bounds = 0.0f) {
  __shared__ float shared_val[WARP_SIZE];
  const int lane = threadIdx.x % WARP_SIZE;

  val = warp_reduction(val);
  if (lane == 0) shared_val[threadIdx.x / WARP_SIZE] = val;
  __syncthreads();
  val = warp_reduction(lane < blockDim.x / WARP_SIZE ? shared_val[lane] : out_of_bounds);
  __syncthreads();
  return val;
}
