// Blocks start in no promised order. So a kernel that looks back numbers its tiles by an atomic ticket:
// every lower ticket then belongs to a block that is already running.
#pragma once

namespace cupric::detail::kernels {

/// Every thread of every block calls it once. The counter starts at zero, and the last ticket returns it
/// there.
__device__ __forceinline__ unsigned take_tile_ticket(unsigned* counter) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0 && threadIdx.y == 0) ticket = atomicInc(counter, gridDim.x - 1);
  __syncthreads();
  return ticket;
}

}  // namespace cupric::detail::kernels
