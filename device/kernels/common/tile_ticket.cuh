// Blocks start in no promised order. So a kernel that looks back numbers its tiles by an atomic ticket:
// every lower ticket then belongs to a block that is already running.
#pragma once

namespace cupric::detail::kernels {

/// The first thread's result is the ticket. The counter starts at zero, and the last of `count` tickets
/// returns it there.
__device__ __forceinline__ unsigned draw_ticket(unsigned* counter, unsigned count) {
  return threadIdx.x == 0 && threadIdx.y == 0 ? atomicInc(counter, count - 1) : 0;
}

/// Every thread of the block calls it, once.
__device__ __forceinline__ unsigned share_ticket(unsigned drawn) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0 && threadIdx.y == 0) ticket = drawn;
  __syncthreads();
  return ticket;
}

/// For a grid whose blocks all share one counter.
__device__ __forceinline__ unsigned take_tile_ticket(unsigned* counter) {
  return share_ticket(draw_ticket(counter, gridDim.x));
}

}  // namespace cupric::detail::kernels
