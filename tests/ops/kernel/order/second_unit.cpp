#include "second_unit.hpp"

#include "host_only.hpp"
#include "tallies.cuh"

// clang-format off
CUPRIC_DEVICE_CODE(
  static __device__ int private_rank(double) { return 70; }
  __device__ int linked_rank(int v) { return private_rank(v); }
)
// clang-format on

void tally_in_second_unit(int amount, const cu::array<int>& tallies) {
  cu::launch<add_to_tallies>({}, amount);
  cu::launch<read_tallies>({}, tallies);
}

cu::expr<int> ranked_in_second_unit(const cu::array<int>& x) {
  return CUPRIC_FN((int v) { return private_rank(v); })(x);
}
