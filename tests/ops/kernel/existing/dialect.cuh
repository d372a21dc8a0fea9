// What CUDA's compiler takes beyond C++.
#ifndef EXISTING_DIALECT_CUH
#define EXISTING_DIALECT_CUH

__global__ void with_ptx(float* a, int uses_ptx) {
  asm volatile("" ::: "memory");
  if (uses_ptx == 1)
    asm("add.f32 %0, %1, 0f40000000;" : "=f"(a[1]) : "f"(a[0]));  // plain_ptx
  else if (uses_ptx == 2)
    asm volatile("{ .reg .u32 t; mov.u32 t, %laneid; cvt.rn.f32.u32 %0, t; }"
                 : "=f"(a[1])
                 : "h"(short{1}));  // volatile_ptx
  else
    a[1] = -1;
}

template <class T>
__device__ T sum_in_lockstep(volatile T* partial, unsigned lane) {
  partial[lane] += partial[lane + 16];
  partial[lane] += partial[lane + 8];  // lockstep
  return partial[lane];
}

__global__ void old_reduction(int* out) {
  __shared__ int partial[64];
  partial[threadIdx.x] = partial[threadIdx.x + 32] = 1;
  __syncthreads();
  *out = sum_in_lockstep(partial, threadIdx.x);
}

__global__ void old_loop(int* out) {
  __shared__ volatile int partial[64];
  partial[threadIdx.x] = partial[threadIdx.x + 32] = 1;
  __syncthreads();
  for (int gap = 16; gap > 0; gap /= 2) partial[threadIdx.x] += partial[threadIdx.x + gap];  // lockstep_loop
  *out = partial[0];
}

__global__ void mended_reduction(int* out) {
  __shared__ volatile int partial[32];
  int sum = 1;
  for (int gap = 16; gap > 0; gap /= 2) {
    partial[threadIdx.x] = sum;
    __syncwarp();
    sum += partial[threadIdx.x ^ gap];
    __syncwarp();
  }
  out[threadIdx.x] = sum;
}

__device__ inline void wait_for_all() { __syncthreads(); }

__global__ void own_elements_then_a_barrier(int* out) {
  __shared__ volatile int parts[64];
  parts[threadIdx.x] = 6;
  parts[threadIdx.x + 32] = 10;
  const int own = parts[threadIdx.x] + parts[threadIdx.x + 32];
  wait_for_all();
  out[threadIdx.x] = own + parts[31 - threadIdx.x] + parts[63 - threadIdx.x];
}

template <bool Fences>
__global__ void wait_for_earlier_block(int* count, int* is_done, int* out) {
  if (blockIdx.x == 0) {
    for (int turn = 0; turn < 1000000; ++turn) atomicAdd(count, 1);
    __threadfence();
    __stwt(is_done, 1);
  } else {
    while (!__ldcv(is_done)) {
      if (Fences) __threadfence();
    }
    __threadfence();
    *out = atomicAdd(count, 0);
  }
}

__global__ void with_a_shared_scalar(int* out) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 32;
  __syncthreads();
  out[threadIdx.x] = value;
}

// Neither array asks for the alignment that vectors need.
__global__ void stage_as_vectors(int* out) {
  __shared__ float first[128];
  __shared__ float second[128];
  reinterpret_cast<float4*>(first)[threadIdx.x] = make_float4(1, 2, 3, 32);
  __syncthreads();
  reinterpret_cast<float4*>(second)[threadIdx.x] = reinterpret_cast<float4*>(first)[31 - threadIdx.x];
  const bool is_aligned = (reinterpret_cast<size_t>(first) | reinterpret_cast<size_t>(second)) % 16 == 0;
  out[threadIdx.x] = is_aligned ? static_cast<int>(second[4 * threadIdx.x + 3]) : 0;
}

namespace fast {
__device__ inline float expf(float x) { return __expf(x); }
}  // namespace fast

struct boxed {
  __device__ operator float() const { return value; }
  float value;
};

__global__ void through_wrappers(int* out) {
  const boxed quarter{0.25f};
  out[threadIdx.x] = __float2int_rn(fast::expf(0) + rsqrt(quarter) + max(quarter, 29.0f));
}

__device__ inline float lerp(float from, float to, float share) { return from + share * (to - from) + 100; }

// The end of a block's sum, in which most lanes that are read take no part.
__global__ void sum_of_eight(const float* in, float* out) {
  const unsigned mask = __ballot_sync(~0U, threadIdx.x < 8);
  if (threadIdx.x >= 8) return;
  float sum = in[threadIdx.x];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(mask, sum, offset);
  if (threadIdx.x == 0) *out = lerp(0, sum, 1);
}

// Only the first lane sets what is broadcast.
__global__ void reserve_for_warp(int* used, int* out) {
  int first;
  if (threadIdx.x == 0) first = atomicAdd(used, 32);
  out[threadIdx.x] = __shfl_sync(~0U, first, 0);
}

__global__ void for_any_nvcc(int* out) {
#if __CUDACC_VER_MAJOR__ >= 9
  out[threadIdx.x] = __shfl_sync(~0U, threadIdx.x + 1, 31);
#else
  out[threadIdx.x] = __shfl(threadIdx.x + 1, 31);
#endif
}

__global__ void __maxnreg__(64) wait_cycles(long long* out, int cycles) {
  const clock_t start = clock();
  while (static_cast<unsigned>(clock() - start) < static_cast<unsigned>(cycles)) {
  }
  *out = static_cast<unsigned>(clock() - start);
}

#endif
