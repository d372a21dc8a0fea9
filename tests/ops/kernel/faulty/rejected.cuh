// The host compiler takes this, and NVRTC does not.
#pragma once

#include <cupric/kernel.hpp>

constexpr int rejected_line = __LINE__ + 3;
__global__ void rejected_in_a_file(int* out) {
#ifdef __CUDA_ARCH__
  *out = known_to_nobody;
#endif
  *out = 0;
}
