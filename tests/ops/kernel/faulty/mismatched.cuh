// Structs that the host and the GPU lay out differently.
#pragma once

#include <cupric/kernel.hpp>

// clang-format off
#ifdef __CUDACC__
struct other_size { int a, extra; };
struct alignas(8) other_alignment { int a, b; };
struct other_fields { float b; int a; };
#else
struct other_size { int a; };
struct other_alignment { int a, b; };
struct other_fields { int a; float b; };
#endif
// clang-format on

template <class T>
__global__ void take_value(T value, int* out) {
  *out = value.a;
}

template <class T>
__global__ void take_span(cupric::span<T> values) {
  values[0].a = 1;
}

__device__ inline int first_of(other_fields value) { return value.a; }

__device__ other_size mismatched_variable;
