#pragma once

#include <cupric/kernel.hpp>

struct calibration {
  double gain;
  int offset;
};

__constant__ float weights[2][3] = {{1, 2, 3}, {4, 5, 6}};
__constant__ calibration tuning;

namespace tally {
__device__ int calls = 100;
__device__ int last_seen;
}  // namespace tally

__global__ void apply_weights(cupric::span<float> a) { a[threadIdx.x] *= weights[1][threadIdx.x]; }
__global__ void count_calls() { atomicAdd(&tally::calls, 1); }
__global__ void read_calls(int* out) { *out = tally::calls; }
__global__ void note(int value) { tally::last_seen = value; }

__device__ inline double calibrated(float v) { return v * tuning.gain + tuning.offset + tally::last_seen; }
