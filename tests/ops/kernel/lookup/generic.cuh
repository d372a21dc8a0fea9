#pragma once

#include <cupric/kernel.hpp>
#include <vector>

#ifndef LOOKUP_WIDTH
#define LOOKUP_WIDTH 16
#endif

template <class T>
struct lookup_scale {
  static constexpr uint value = 1;
};

template <class T>
__global__ void write_settings(int* out) {
  out[0] = lookup_scale<T>::value;
  out[1] = LOOKUP_WIDTH;
}

static __global__ void namesake(int* out) { *out = 301; }

__device__ inline int pick(float) { return 2; }

#define LOOKUP_VARIABLE(name) inline __constant__ int name;
LOOKUP_VARIABLE(made_by_a_macro)
inline __global__ void read_made_by_a_macro(int* out) { *out = made_by_a_macro; }
