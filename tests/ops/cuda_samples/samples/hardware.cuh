// Kernels that use a GPU's own facilities: textures, its clock, managed variables and PTX.
#pragma once

#include <cuda_runtime.h>

// Enlarges an image twice, with the texture unit's interpolation.
__global__ void enlargeImage(float* out, int width, int height, cudaTextureObject_t image) {
  unsigned int x = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  out[y * width + x] = tex2D<float>(image, 0.5f * x + 0.5f, 0.5f * y + 0.5f);
}

__device__ __managed__ float brightness = 2.0f;

__global__ void brightenPixels(float4* pixels, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 p = pixels[i];
  pixels[i] = make_float4(__saturatef(p.x * brightness), __saturatef(p.y * brightness),
                          __saturatef(p.z * brightness), p.w);
}

__device__ __forceinline__ int warpMinimum(int value) {
#if __CUDA_ARCH__ >= 800
  value = __reduce_min_sync(0xffffffff, value);
#elif __CUDA_ARCH__ >= 300
  for (int offset = 16; offset > 0; offset /= 2)
    value = min(value, __shfl_xor_sync(0xffffffff, value, offset));
#endif
  return value;
}

__global__ static void timedMinimum(const int* in, int* out, int* clockAdvanced) {
  clock_t start = clock();
  int least = warpMinimum(in[blockIdx.x * 32 + threadIdx.x]);
  if (threadIdx.x == 0) {
    out[blockIdx.x] = least;
    clockAdvanced[blockIdx.x] = clock() != start;
  }
}

__global__ void laneNumbers(int* out) {
  unsigned int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  out[threadIdx.x] = lane;
}
