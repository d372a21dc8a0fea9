#pragma once

#include <cupric/kernel.hpp>

#define STAMP(number)                                              \
  static __global__ void stamped_##number(int* out) {              \
    CUPRIC_UNROLL(2)                                               \
    for (int i = 0, step = 1000; i < 2; ++i) *out = step + number; \
  }
STAMP(1)
STAMP(2)

template <int Number>
__global__ void instantiated(int* out) {
  *out = Number;
}
template __global__ void instantiated<1003>(int*);
template __global__ void instantiated<1004>(int*);
