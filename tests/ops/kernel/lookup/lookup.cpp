#include "lookup.hpp"

#define LOOKUP_WIDTH 32
#include "special.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(
  __device__ inline int pick(int) { return 1; }
  __global__ void write_pick(int* out, int count) { *out = count * pick(1.5f); }
)
// clang-format on

std::vector<int> results_of_lookups() {
  const auto out = cu::zeros<int>(5);
  cu::launch<write_settings<float>>({}, out);
  cu::launch<namesake>({}, out(2));
  cu::launch<write_pick>({}, out(3), 10);
  cu::write_variable<made_by_a_macro>(7);
  cu::launch<read_made_by_a_macro>({}, out(4));
  return out.to_vector();
}
