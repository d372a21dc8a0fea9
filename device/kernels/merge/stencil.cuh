// Temporal blocking with overlapped tiles. A thread keeps a pack from the last few planes of each step's
// result in registers, as the tile streams along axis 0. Neighbours along axis 2 come by shuffles, and along
// axis 1 through shared memory. src/gpu/merge/stencil_source.cpp writes the loop.
//
// Near a tile's edges the values are wrong, since their neighbours belong to no thread. That is the halo,
// which no tile stores.
#pragma once

#include "device/kernels/common/async_copy.cuh"
#include "device/kernels/common/dependent_launch.cuh"
#include "device/kernels/common/operands.cuh"
#include "device/kernels/merge/stencil_layout.cuh"

namespace cupric::detail::kernels {

template <class T, int Width>
struct alignas(sizeof(T) * Width) grid_pack {
  T values[Width];
};

/// Those that other tiles still load go to scratch memory, and a second launch copies them.
struct stored_elements {
  unsigned mask;
  bool go_to_scratch;
};

/// Makes room for a new plane at age 0.
template <class Pack, int Depth>
__device__ __forceinline__ void age(Pack (&window)[Depth]) {
#pragma unroll
  for (int older = Depth - 1; older > 0; --older) window[older] = window[older - 1];
}

/// `Tile` has `width`, the `lanes` and `rows` of threads, `tiles_per_block`, and the halo on each side of
/// each axis: `front`, `back`, `top`, `bottom`, `left` and `right`. A mask has a bit for each element of a
/// pack.
template <class Tile>
struct stencil_thread {
  static constexpr int width = Tile::width, threads = Tile::lanes * Tile::rows;
  static constexpr int block_size = threads * Tile::tiles_per_block, columns = Tile::lanes * width;
  static constexpr unsigned whole = (1U << width) - 1;
  template <class T>
  using pack_of = grid_pack<T, width>;

  int x, y, first_plane, end_plane;
  /// Whether its pack is outside the halo, and whether another tile reads it in every plane.
  bool is_owner, is_on_border;

  __device__ __forceinline__ explicit stencil_thread(const grid_tiling& grid) {
    const int column = threadIdx.x % Tile::lanes * width, row = threadIdx.x % threads / Tile::lanes;
    constexpr int right_end = columns - Tile::right, bottom_end = Tile::rows - Tile::bottom;
    const int across = blockIdx.x * Tile::tiles_per_block + threadIdx.x / threads;
    x = grid.domain.low[2] + across * (right_end - Tile::left) + column - Tile::left;
    y = grid.domain.low[1] + blockIdx.y * (bottom_end - Tile::top) + row - Tile::top;
    // The same for the whole block, so tests of a plane's number take no thread's registers.
    first_plane = grid.domain.low[0] + blockIdx.z * grid.planes;
    end_plane = min(first_plane + grid.planes, grid.domain.high[0]);
    is_owner = column >= Tile::left && column < right_end && row >= Tile::top && row < bottom_end;
    is_on_border = column < Tile::left + Tile::right || column >= right_end - Tile::left ||
                   row < Tile::top + Tile::bottom || row >= bottom_end - Tile::top;
  }

  /// Its elements that lie in a box, in any of the box's planes.
  __device__ __forceinline__ unsigned mask_of(const grid_box& box) const {
    unsigned mask = 0;
#pragma unroll
    for (int k = 0; k < width; ++k) mask |= unsigned{x + k >= box.low[2] && x + k < box.high[2]} << k;
    return y >= box.low[1] && y < box.high[1] ? mask : 0;
  }
  static __device__ __forceinline__ unsigned in_plane(unsigned mask, const grid_box& box, int z) {
    return static_cast<unsigned>(z - box.low[0]) < box.high[0] - box.low[0] ? mask : 0;
  }

  template <class T>
  __device__ __forceinline__ T* address(void* data, const grid_array& array, int z) const {
    return static_cast<T*>(data) + (z * array.pitch[0] + (y * array.pitch[1] + x));
  }

  template <bool IsAligned, class T>
  static __device__ __forceinline__ void read(pack_of<T>& pack, const T* source, unsigned mask) {
    if constexpr (IsAligned) {
      using unit = typename word<sizeof pack>::type;
      if (mask != 0) pack = bit_cast<pack_of<T>>(*reinterpret_cast<const unit*>(source));
    } else {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if (mask >> k & 1) pack.values[k] = source[k];
      }
    }
  }

  template <bool IsAligned, class T>
  static __device__ __forceinline__ void write(const pack_of<T>& pack, T* target, unsigned mask) {
    using unit = typename word<sizeof pack>::type;
    const bool is_whole = IsAligned && mask == whole;
    if (is_whole) *reinterpret_cast<unit*>(target) = bit_cast<unit>(pack);
    const unsigned singly = is_whole ? 0 : mask;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (singly >> k & 1) target[k] = pack.values[k];
    }
  }

  /// A thread's part in loading or storing an array, worked out before the loop.
  struct share {
    int first_plane;
    unsigned planes, mask;
    __device__ __forceinline__ unsigned at(int z) const { return z - first_plane < planes ? mask : 0; }
  };
  __device__ __forceinline__ share share_of(const grid_box& box, int first, int end, unsigned mask) const {
    first = max(first, box.low[0]);
    return {first, static_cast<unsigned>(max(min(end, box.high[0]) - first, 0)), mask & mask_of(box)};
  }
  __device__ __forceinline__ share loads(const grid_box& box) const {
    return share_of(box, first_plane - Tile::front, end_plane + Tile::back, whole);
  }
  __device__ __forceinline__ share stores(const grid_box& box) const {
    return share_of(box, first_plane, end_plane, is_owner ? whole : 0);
  }

  /// Its own 16 bytes of a buffer in shared memory, or those of the thread `Rows` further along axis 1.
  template <class T, int Rows = 0>
  static __device__ __forceinline__ pack_of<T>& in_buffer(int buffer) {
    extern __shared__ uint4 buffers[];
    const unsigned thread = Rows == 0 ? threadIdx.x : (threadIdx.x + threads + Rows * Tile::lanes) % threads;
    return reinterpret_cast<pack_of<T>&>(buffers[buffer * block_size + thread]);
  }

  /// Loads into registers share a few scoreboards, so a thread could not wait for only the oldest. Planes go
  /// to a ring of buffers instead.
  template <bool IsAligned, class T>
  __device__ __forceinline__ void begin_loading(int buffer, const grid_array& array, int z,
                                                unsigned mask) const {
    const T* source = address<T>(array.data, array, z);
    const int target = shared_address(&in_buffer<T>(buffer));
    if constexpr (IsAligned) {
      if (mask != 0) begin_fetching<sizeof(pack_of<T>)>(target, source);
    } else {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if (mask >> k & 1) begin_fetching<sizeof(T)>(target + k * sizeof(T), source + k);
      }
    }
  }

  /// The turns from `first` up to `end`, in which a warp is well inside the grid.
  struct turns {
    int first, end;

    __device__ __forceinline__ void keep_inside(const grid_box& box, int lag) {
      first = max(first, box.low[0] + lag), end = min(end, box.high[0] + lag);
    }
    __device__ __forceinline__ void keep_outside(const grid_box& box, int lag, unsigned mask) {
      const int low = box.low[0] + lag, high = box.high[0] + lag;
      if (!__any_sync(~0U, mask)) return;
      low - first > end - high ? end = min(end, low) : first = max(first, high);
    }
  };

  __device__ __forceinline__ bool is_shared(int z) const {
    return is_on_border || z < first_plane + Tile::back || z >= end_plane - Tile::front;
  }

  template <bool IsAligned, class T>
  __device__ __forceinline__ void store(const pack_of<T>& pack, const grid_array& array, int z,
                                        stored_elements which) const {
    write<IsAligned>(pack, address<T>(which.go_to_scratch ? array.scratch : array.data, array, z),
                     which.mask);
  }

  template <bool IsAligned, class T, class Stored>
  __device__ __forceinline__ void copy_borders(const grid_array& array, Stored stored_in_plane) const {
    constexpr int batch = 8;
#pragma unroll 1
    for (int first = first_plane; first < end_plane; first += batch) {
      pack_of<T> packs[batch];
      unsigned masks[batch], any = 0;
#pragma unroll
      for (int u = 0; u < batch; ++u) {
        const stored_elements which = stored_in_plane(first + u);
        any |= masks[u] = which.go_to_scratch ? which.mask : 0;
      }
      if (any == 0) continue;
#pragma unroll
      for (int u = 0; u < batch; ++u)
        read<IsAligned>(packs[u], address<T>(array.scratch, array, first + u), masks[u]);
#pragma unroll
      for (int u = 0; u < batch; ++u)
        write<IsAligned>(packs[u], address<T>(array.data, array, first + u), masks[u]);
    }
  }

  /// The elements `Shift` further along axis 2. Every thread of the warp calls it.
  template <int Shift, class T>
  static __device__ __forceinline__ pack_of<T> shifted(const pack_of<T>& own) {
    pack_of<T> result;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      const int place = (k + Shift) & (width - 1), lanes = (k + Shift - place) / width;
      unsigned words[(sizeof(T) + 3) / 4] = {};
      memcpy(words, &own.values[place], sizeof(T));
#pragma unroll
      for (unsigned& each : words) {
        if (lanes != 0)
          each = lanes > 0 ? __shfl_down_sync(~0U, each, lanes) : __shfl_up_sync(~0U, each, -lanes);
      }
      memcpy(&result.values[k], words, sizeof(T));
    }
    return result;
  }

  template <class T, bool IsIota>
  __device__ __forceinline__ pack_of<T> fetch(const grid_operand& operand, const grid_box& box, int z,
                                              unsigned mask) const {
    pack_of<T> pack{};
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if ((mask >> k & 1) == 0) continue;
      const int offset = (z - box.low[0]) * operand.stride[0] + (y - box.low[1]) * operand.stride[1] +
                         (x + k - box.low[2]) * operand.stride[2];
      if constexpr (IsIota) {
        pack.values[k] = reinterpret_cast<long long>(operand.first) + offset;
      } else {
        pack.values[k] = static_cast<const T*>(operand.first)[offset];
      }
    }
    return pack;
  }

  /// Outside a step's box, the array keeps the value that it had. A branch would stop the compiler from
  /// interleaving the steps.
  template <class T>
  static __device__ __forceinline__ void keep_outside(pack_of<T>& pack, const pack_of<T>& before,
                                                      unsigned mask) {
#pragma unroll
    for (int k = 0; k < width; ++k) pack.values[k] = mask >> k & 1 ? pack.values[k] : before.values[k];
  }
};

/// Warps reach it in different branches, which `__syncthreads` does not allow.
__device__ __forceinline__ void exchange_barrier() { __barrier_sync(0); }

/// Between a step's operands and the packs of the grid.
template <int Slot, class Packs, class T, int Width>
__device__ __forceinline__ void set_operand(Packs& operands, const grid_pack<T, Width>& from) {
#pragma unroll
  for (int k = 0; k < Width; ++k) element_of<Slot>(operands, k) = from.values[k];
}

template <int Slot, class Packs, class T, int Width>
__device__ __forceinline__ void get_operand(Packs& operands, grid_pack<T, Width>& to) {
#pragma unroll
  for (int k = 0; k < Width; ++k) to.values[k] = element_of<Slot>(operands, k);
}

template <class Config, int Width>
struct stencil_step {
  packs<Width, typename Config::pass0::loads> in;
  packs<Width, typename Config::pass0::stores> out;

  __device__ __forceinline__ void run(const typename Config::constants& constants) {
    nothing unused;
#pragma unroll
    for (int k = 0; k < Width; ++k) Config::pass0::element(constants, {}, unused, in, out, k);
  }
};

}  // namespace cupric::detail::kernels
