// Shuffles, votes, reductions and scans. Each kernel writes one row for each result, and a column a thread.
#pragma once

#include <cupric/kernel.hpp>

__device__ inline int thread_number() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

template <class T>
__global__ void shuffle_lanes(cupric::span<const T> in, cupric::span<T, 2> out) {
  const int t = thread_number();
  out(0, t) = __shfl_sync(~0U, in[t], 5);
  out(1, t) = __shfl_sync(~0U, in[t], 11, 8);
  out(2, t) = __shfl_up_sync(~0U, in[t], 3);
  out(3, t) = __shfl_up_sync(~0U, in[t], 3, 8);
  out(4, t) = __shfl_down_sync(~0U, in[t], 3);
  out(5, t) = __shfl_down_sync(~0U, in[t], 3, 16);
  out(6, t) = __shfl_xor_sync(~0U, in[t], 21);
  out(7, t) = __shfl_sync(~0U, in[t], 31 - t % warpSize);
}

template <int Threads>
__global__ void vote_in_warps(cupric::span<unsigned, 2> out) {
  const int t = thread_number();
  const unsigned members = t < Threads / 32 * 32 ? ~0U : (1U << Threads % 32) - 1;
  int all_match = 0;
  out(0, t) = __ballot_sync(members, t % 3 == 0);
  out(1, t) = __any_sync(members, t == 35) != 0;
  out(2, t) = __all_sync(members, t != 35) != 0;
  out(3, t) = __match_any_sync(members, t / 4);
  out(4, t) = __match_all_sync(members, t < 34, &all_match);
  out(5, t) = all_match != 0;
  __syncwarp(members);
  out(6, t) = __activemask();
  // The two halves of a branch exchange values apart from each other.
  if (t % 2 == 0) {
    out(7, t) = __shfl_xor_sync(members & 0x55555555, t, 2);
  } else {
    out(7, t) = __shfl_sync(members & 0xaaaaaaaa, t, 1);
  }
}

template <class T>
__global__ void reduce_in_hardware(cupric::span<const T> in, cupric::span<T, 2> out) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  const int t = thread_number();
  out(0, t) = __reduce_add_sync(~0U, in[t]);
  out(1, t) = __reduce_min_sync(~0U, in[t]);
  out(2, t) = __reduce_max_sync(~0U, in[t]);
  out(3, t) = __reduce_xor_sync(~0U, static_cast<unsigned>(in[t]));
#endif
}

/// Joining runs of digits is associative, and tells any change of order.
struct digits {
  unsigned value, scale;
  short count;
};

struct join_digits {
  __device__ digits operator()(digits a, digits b) const {
    return {a.value * b.scale + b.value, a.scale * b.scale, static_cast<short>(a.count + b.count)};
  }
};

template <class T, class... Op>
__global__ void combine_threads(cupric::span<const T> in, T initial, cupric::span<T, 2> out) {
  const int t = thread_number();
  out(0, t) = cupric::warp_reduce(in[t], Op()...);
  out(1, t) = cupric::warp_inclusive_scan(in[t], Op()...);
  out(2, t) = cupric::warp_exclusive_scan(in[t], initial, Op()...);
  out(3, t) = cupric::block_reduce(in[t], Op()...);
  out(4, t) = cupric::block_inclusive_scan(in[t], Op()...);
  out(5, t) = cupric::block_exclusive_scan(in[t], initial, Op()...);
  out(6, t) = cupric::warp_shuffle(in[t], 0);
}
