#include "plugin.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(
  static __global__ void same_static(int* out) { *out = 42; }
)
// clang-format on

extern "C" void run_plugin(const cu::array<int>& out) {
  cu::launch<use_neighbours>({.threads = 2, .shared_bytes = 2 * sizeof(int)}, out(0));
  cu::launch<same_static>({}, out(1));
  out(2) = CUPRIC_FN((int v) { return v + 43; })(out(2));
}
