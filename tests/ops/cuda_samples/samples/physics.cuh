// Arithmetic-heavy kernels: gravity, option prices, and a discrete Fourier transform.
#pragma once

#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <math_constants.h>
#include <vector_types.h>

namespace cg = cooperative_groups;

__constant__ float softeningSquared = 0.01f;

__device__ float3 attract(float3 a, float4 self, float4 other) {
  float3 r = {other.x - self.x, other.y - self.y, other.z - self.z};
  float inverse = rsqrtf(r.x * r.x + r.y * r.y + r.z * r.z + softeningSquared);
  float s = other.w * inverse * inverse * inverse;
  return make_float3(a.x + r.x * s, a.y + r.y * s, a.z + r.z * s);
}

// A body is its position and its mass.
__global__ void accelerateBodies(float* accelerations, const float* __restrict__ bodies, int tiles) {
  cg::thread_block cta = cg::this_thread_block();
  extern __shared__ float4 sharedBodies[];
  const float4* all = reinterpret_cast<const float4*>(bodies);
  int index = blockIdx.x * blockDim.x + threadIdx.x;

  float4 self = all[index];
  float3 a = {0.0f, 0.0f, 0.0f};
  for (int tile = 0; tile < tiles; tile++) {
    sharedBodies[threadIdx.x] = all[tile * blockDim.x + threadIdx.x];
    cg::sync(cta);
#pragma unroll 32
    for (unsigned int j = 0; j < blockDim.x; j++) a = attract(a, self, sharedBodies[j]);
    cg::sync(cta);
  }
  ((float3*)accelerations)[index] = a;
}

// Abramowitz and Stegun's approximation 26.2.17.
__device__ inline float cumulativeNormal(float d) {
  float k = __fdividef(1.0f, 1.0f + 0.2316419f * fabsf(d));
  float series =
      k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.5f * CUDART_SQRT_2_OVER_PI_F * __expf(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

__device__ inline void priceOption(float& call, float& put, float S, float X, float T, float R, float V) {
  float spread = V * __fdividef(1.0F, rsqrtf(T));
  float d1 = __fdividef(__logf(S / X) + (R + 0.5f * V * V) * T, spread);
  float discounted = X * __expf(-R * T);
  call = S * cumulativeNormal(d1) - discounted * cumulativeNormal(d1 - spread);
  put = call - S + discounted;
}

__launch_bounds__(128)
    __global__ void blackScholes(float* __restrict calls, float* __restrict puts,
                                 const float* __restrict prices, const float* __restrict strikes,
                                 const float* __restrict years, float rate, float volatility, int n) {
  const int pair = blockDim.x * blockIdx.x + threadIdx.x;
  if (pair >= n / 2) return;

  float2 S = ((const float2*)prices)[pair], X = ((const float2*)strikes)[pair],
         T = ((const float2*)years)[pair];
  float2 call, put;
  priceOption(call.x, put.x, S.x, X.x, T.x, rate, volatility);
  priceOption(call.y, put.y, S.y, X.y, T.y, rate, volatility);
  ((float2*)calls)[pair] = call;
  ((float2*)puts)[pair] = put;
}

__global__ void spectrumMagnitudes(float* magnitudes, const float* signal, int n) {
  cuFloatComplex sum = make_cuFloatComplex(0.0f, 0.0f);
  for (int t = 0; t < n; t++) {
    float s, c;
    sincosf(-2.0f * CUDART_PI_F * (threadIdx.x * t % n) / n, &s, &c);
    sum = cuCaddf(sum, cuCmulf(make_cuComplex(signal[t], 0.0f), make_cuComplex(c, s)));
  }
  magnitudes[threadIdx.x] = cuCabsf(cuCdivf(sum, make_cuComplex(0.0f, n)));
}
