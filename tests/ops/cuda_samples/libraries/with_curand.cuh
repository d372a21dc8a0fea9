// Monte Carlo kernels with cuRAND's generators.
#pragma once

#include <curand.h>
#include <curand_kernel.h>

template <typename State>
__global__ void count_hits(unsigned int* hits, unsigned long long seed, int darts) {
  int id = threadIdx.x + blockIdx.x * blockDim.x;
  State state;
  curand_init(seed, id, 0, &state);

  unsigned int count = 0;
  for (int i = 0; i < darts; i++) {
    unsigned long long x = curand(&state) >> 16, y = curand(&state) >> 16;
    count += x * x + y * y < 1ULL << 32;
  }
  hits[id] = count;
}

__global__ void simulate_paths(float* prices, float* jumps, int steps, float drift, float volatility) {
  int id = threadIdx.x + blockIdx.x * blockDim.x;
  curandState state;
  curand_init(1234, id, 0, &state);

  float log_price = 0.0f;
  for (int i = 0; i < steps; i++) log_price += drift + volatility * curand_normal(&state);
  prices[id] = expf(log_price);
  jumps[id] = curand_poisson(&state, 3.0) + curand_uniform(&state);
}

// Sobol's first dimension, which is van der Corput's sequence.
__global__ void quasirandom_normals(float* out) {
  curandDirectionVectors32_t directions;
  for (int i = 0; i < 32; i++) directions[i] = 0x80000000u >> i;
  curandStateSobol32_t state;
  curand_init(directions, threadIdx.x + 1, &state);
  out[threadIdx.x] = curand_normal(&state);
}
