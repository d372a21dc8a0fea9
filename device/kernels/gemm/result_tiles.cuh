// The tiles of a GEMM's result: the order in which blocks take them, and their way through shared memory.
// There each has been rounded to the result's type, and is read in packs whichever threads computed it.
#pragma once

#include "device/kernels/common/operands.cuh"
#include "device/kernels/gemm/gemm_layout.cuh"

namespace cupric::detail::kernels {

struct tile_place {
  /// Which matrix of the batch.
  unsigned entry;
  long long row, column;
};

/// Calls `visit` with each of this block's tiles. The blocks of a cluster take tiles one below the other, so
/// the last may lie wholly outside.
template <int Rows, int Columns, int Cluster, bool WholeRows, class Visit>
__device__ __forceinline__ void for_each_tile(const result_layout& result, Visit visit) {
  // Units go down a band before they go across, so that those in flight share their operands in L2.
  constexpr unsigned band_height = 2048 / (Rows * Cluster);
  const unsigned per_entry = result.units_down * result.units_across,
                 per_band = band_height * result.units_across;
#pragma unroll 1
  for (unsigned unit = blockIdx.x / Cluster; unit < result.units; unit += gridDim.x / Cluster) {
    const unsigned own = unit % per_entry, top = own / per_band * band_height, in_band = own % per_band,
                   height = min(band_height, result.units_down - top);
    tile_place place{unit / per_entry,
                     (static_cast<long long>(top + in_band % height) * Cluster + blockIdx.x % Cluster) * Rows,
                     static_cast<long long>(in_band / height) * Columns};
#pragma unroll 1
    do visit(place);
    while (WholeRows && (place.column += Columns) < result.columns);
  }
}

template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) neighbours {
  T at[Count];
};

template <class T, int Rows, int Columns>
struct staged_tile {
  using element = T;
  static constexpr int rows = Rows, columns = Columns, pitch = staged_pitch(Columns, sizeof(T));

  T* first;

  template <int Count>
  __device__ __forceinline__ neighbours<T, Count>& pack_at(int row, int column) const {
    return *reinterpret_cast<neighbours<T, Count>*>(first + row * pitch + column);
  }
};

/// The part of a tile that lies within the result.
struct tile_bounds {
  template <class Tile>
  __device__ __forceinline__ tile_bounds(const Tile&, const result_layout& result, const tile_place& place)
      : first_row(place.entry * result.rows + place.row),
        first_column(place.column),
        row_length(result.columns),
        first_element(first_row * result.columns + place.column),
        rows(static_cast<int>(min(result.rows - place.row, static_cast<long long>(Tile::rows)))),
        columns(static_cast<int>(min(result.columns - place.column, static_cast<long long>(Tile::columns)))) {
  }

  /// Rows and elements count through the whole batch.
  long long first_row, first_column, row_length, first_element;
  int rows, columns;
};

template <int Threads, int Width, class Tile>
__device__ __forceinline__ void store_packs(const Tile& tile, const result_layout& result,
                                            const tile_bounds& bounds, unsigned thread) {
  using T = typename Tile::element;
  constexpr unsigned across = Tile::columns / Width;
  T* const first = static_cast<T*>(result.first) + bounds.first_element;
#pragma unroll 4
  for (unsigned pack = thread; pack < Tile::rows * across; pack += Threads) {
    const int row = pack / across, column = pack % across * Width;
    if (row >= bounds.rows || column >= bounds.columns) continue;
    *reinterpret_cast<neighbours<T, Width>*>(first + row * result.columns + column) =
        tile.template pack_at<Width>(row, column);
  }
}

/// Stores the product itself if that is wanted, and runs the epilogue. Each of `Threads` calls it, and it
/// calls `await_tile` once the epilogue's other operands are on their way.
template <int Threads, class Tile, class Epilogue>
__device__ __forceinline__ void finish_tile(const Tile& tile, const result_layout& result,
                                            const tile_place& place, unsigned thread, Epilogue& epilogue,
                                            auto await_tile) {
  constexpr int width = 16 / sizeof(typename Tile::element);
  const tile_bounds bounds(tile, result, place);
  if (bounds.rows <= 0) return await_tile();
  epilogue.template run<Threads>(tile, bounds, thread, [&] {
    await_tile();
    if (result.first == nullptr) return;
    result.columns % width == 0 ? store_packs<Threads, width>(tile, result, bounds, thread)
                                : store_packs<Threads, 1>(tile, result, bounds, thread);
  });
}

struct no_epilogue {
  static constexpr bool takes_whole_rows = false;

  template <int Threads>
  __device__ __forceinline__ void run(const auto&, const tile_bounds&, unsigned, auto await_tile) const {
    await_tile();
  }
};

}  // namespace cupric::detail::kernels
