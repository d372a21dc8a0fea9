#include "defined_elsewhere.cuh"
#include "elsewhere.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  __global__ void defined_in_a_macro(int* out) { *out = 21; }

  static __global__ void same_static(int* out) { *out = 201; }
  namespace { __global__ void same_anonymous(int* out) { *out = 202; } }
  static __device__ int same_function(int v) { return v + 203; }
)
// clang-format on

void run_other_unit(const cu::array<int>& out) {
  cu::launch<same_static>({}, out(0));
  cu::launch<same_anonymous>({}, out(1));
  out(2) = cu::fn<same_function>(out(2));
}
