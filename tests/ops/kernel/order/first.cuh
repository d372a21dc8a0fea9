#pragma once

#include <cupric/kernel.hpp>

__device__ inline int rank_of(long) { return 2; }
/// It sees the block before its include, and not the one after.
static __global__ void rank_in_a_file(int* out) { *out = 10 * rank_of(1.5f) + rank_of(1L); }
