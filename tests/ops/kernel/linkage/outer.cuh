// Only this file is named to CMake; it brings in the others.
#pragma once

#include <cupric/kernel.hpp>

#include "nested/inner.cuh"

__global__ void use_neighbours(int* out) { *out = from_inner() + from_innermost(); }

__global__ void use_flags(double* out) {
  FLAG_TYPE values[FLAG_COUNT] = {};
  out[0] = sizeof values;
#ifdef FLAG_PRESENT
  out[1] = 1;
#endif
#ifdef FLAG_ABSENT
  out[2] = 1;
#endif
}

namespace outer::middle {

template <class T, int Count, T (*Step)(T)>
__global__ void iterate(T* value) {
  for (int i = 0; i < Count; ++i) *value = Step(*value);
}

template <class T>
__device__ T doubled(T value) {
  return value + value;
}

__global__ void mark(int* out) { *out = 1; }

}  // namespace outer::middle

namespace outer {
__global__ void mark(int* out) { *out = 2; }
}  // namespace outer

__global__ void overloaded(int* out) { *out = 3; }
__global__ void overloaded(float* out) { *out = 4; }

extern "C" __global__ void with_c_linkage(int* out) { *out = 5; }
