// Built with `nvcc -O3 -cubin`, this is what the benchmarks load with `--twin`.
#include "../examples/classic_kernels.cuh"

// The loops of lambdas.cpp over raw pointers, with a thread for each index.

__global__ void raw_saxpy(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__global__ void raw_stencil(int ny, int nx, float rate, const float* __restrict__ u,
                            float* __restrict__ next) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1 || j < 1 || i >= ny - 1 || j >= nx - 1) return;
  const int at = i * nx + j;
  next[at] = u[at] + rate * (u[at - nx] + u[at + nx] + u[at - 1] + u[at + 1] - 4 * u[at]);
}

__global__ void raw_cube(int n, float rate, const float* __restrict__ u, float* __restrict__ next) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y,
            i = blockIdx.z;
  if (i < 1 || j < 1 || k < 1 || i >= n - 1 || j >= n - 1 || k >= n - 1) return;
  const int at = (i * n + j) * n + k;
  next[at] = u[at] + rate * (u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1] -
                             6 * u[at]);
}

__global__ void raw_forces(int n, const float* __restrict__ x, const float* __restrict__ mass,
                           float* __restrict__ pull) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; ++j) {
    const float dx = x[3 * j] - x[3 * i], dy = x[3 * j + 1] - x[3 * i + 1], dz = x[3 * j + 2] - x[3 * i + 2];
    const float closeness = rsqrtf(dx * dx + dy * dy + dz * dz + 1),
                strength = mass[j] * closeness * closeness * closeness;
    fx += dx * strength, fy += dy * strength, fz += dz * strength;
  }
  pull[3 * i] = fx, pull[3 * i + 1] = fy, pull[3 * i + 2] = fz;
}
