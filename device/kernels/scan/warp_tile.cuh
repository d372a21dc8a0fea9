// The packs of a row's lanes in shared memory. Striped, a lane has every `lanes`-th pack, as loads and stores
// need. Blocked, it has neighbouring ones, so that the warp scans only one total for each lane.
#pragma once

#include "device/kernels/common/block_reduce.cuh"

namespace cupric::detail::kernels {

enum class arrangement { striped, blocked };

/// With one pack to a lane both arrangements are the same, and the values stay in their registers.
template <class T, int Width, int Unroll, int Buffers>
struct warp_tile {
  /// `lanes` is a power of two.
  int buffer, lane, lanes;

  __device__ __forceinline__ void write(arrangement how, const T (&values)[Width * Unroll]) const {
    if constexpr (Unroll > 1) {
      __syncwarp();
#pragma unroll
      for (int u = 0; u < Unroll; ++u) {
        pack own;
#pragma unroll
        for (int k = 0; k < Width; ++k) own.of[k] = values[u * Width + k];
        at(how, u) = own;
      }
      __syncwarp();
    }
  }

  __device__ __forceinline__ void read(arrangement how, T (&values)[Width * Unroll]) const {
    if constexpr (Unroll > 1) {
#pragma unroll
      for (int u = 0; u < Unroll; ++u) {
        const pack own = at(how, u);
#pragma unroll
        for (int k = 0; k < Width; ++k) values[u * Width + k] = own.of[k];
      }
    }
  }

 private:
  static constexpr int bytes = sizeof(T) * Width;
  struct alignas(bytes % 16 == 0 ? 16 : bytes % 8 == 0 ? 8 : alignof(T)) pack {
    T of[Width];
  };
  /// A gap after so many packs spreads a blocked access over the banks.
  static constexpr unsigned gap_every = bytes <= 4 ? 32 : bytes <= 8 ? 16 : 8;
  static constexpr unsigned pitch = default_block_size * Unroll + default_block_size * Unroll / gap_every;

  __device__ __forceinline__ pack& at(arrangement how, int u) const {
    pack* all = shared_values<pack, Buffers * pitch, warp_tile>() + buffer * pitch;
    const bool is_blocked = how == arrangement::blocked;
    const unsigned start = (threadIdx.y * blockDim.x + threadIdx.x - lane) * Unroll +
                           (is_blocked ? lane * Unroll : lane),
                   offset = is_blocked ? u : u * lanes;
    if (lanes < warp_size) return all[start + offset + (start + offset) / gap_every];
    // The two parts cross no gap together, and this way each offset is a constant.
    return all[start + start / gap_every + offset + offset / gap_every];
  }
};

}  // namespace cupric::detail::kernels
