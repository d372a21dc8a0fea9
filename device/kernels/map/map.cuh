// Element-wise steps. A block takes a tile of rows and columns, so that the rows of a stencil and the
// operands of a broadcast are shared through L1.
//
// The config also has:
//   unrolls_rows   a thread's packs lie in successive rows, not along one
//   gathers        its elements read memory themselves
//   guarded        it changes only the elements that pass `guard`, which reads `guard_loads`
//   checks_once    `check_indices` reports the bad indices that all elements share
#pragma once

#include "device/kernels/common/operands.cuh"

namespace cupric::detail::kernels {

template <class Config, int Width>
__device__ __forceinline__ void compute_and_store(const addressing<Config>& memory,
                                                  const typename Config::constants& constants,
                                                  packs<Width, typename Config::pass0::loads>& in,
                                                  const position<Config>& at) {
  packs<Width, typename Config::pass0::stores> out;
  nothing unused;
#pragma unroll
  for (int k = 0; k < Width; ++k) Config::pass0::element(constants, {}, unused, in, out, k);
  out.store(memory, at);
}

/// With no branch between the elements, all their gathers are in flight at once. One that lies outside
/// repeats the first, which no other thread writes.
template <class Config>
__device__ __forceinline__ void gather_and_store(const addressing<Config>& memory,
                                                 const typename Config::constants& constants,
                                                 const position<Config> (&at)[Config::unroll],
                                                 const bool (&inside)[Config::unroll]) {
  packs<1, typename Config::pass0::loads> in[Config::unroll];
  packs<1, typename Config::pass0::stores> out[Config::unroll];
  nothing unused;
#pragma unroll
  for (int u = 0; u < Config::unroll; ++u) in[u].load(memory, at[0].moved_if(inside[u], at[u]));
#pragma unroll
  for (int u = 0; u < Config::unroll; ++u) Config::pass0::element(constants, {}, unused, in[u], out[u], 0);
#pragma unroll
  for (int u = 0; u < Config::unroll; ++u) {
    if (inside[u]) out[u].store(memory, at[u]);
  }
}

/// Leaves `inside` true only for the packs in which some element passes the guard. Gives whether any does.
template <class Config>
__device__ __forceinline__ bool apply_guard(const addressing<Config>& memory,
                                            const typename Config::constants& constants,
                                            const position<Config> (&at)[Config::unroll],
                                            bool (&inside)[Config::unroll]) {
  packs<Config::width, typename Config::guard_loads> in[Config::unroll];
#pragma unroll
  for (int u = 0; u < Config::unroll; ++u) in[u].load(memory, at[0].moved_if(inside[u], at[u]));
  bool any = false;
#pragma unroll
  for (int u = 0; u < Config::unroll; ++u) {
    bool passes = false;
#pragma unroll
    for (int k = 0; k < Config::width; ++k) passes |= Config::guard(constants, in[u], k);
    any |= inside[u] &= passes;
  }
  return any;
}

template <class Config>
__device__ __forceinline__ void map(const addressing<Config>& memory,
                                    const typename Config::constants& constants,
                                    const geometry<typename Config::index>& grid) {
  using index = typename Config::index;
  constexpr int width = Config::width, unroll = Config::unroll, last = Config::rank - 1;
  constexpr int rows_per_thread = Config::unrolls_rows ? unroll : 1, packs_per_row = unroll / rows_per_thread;
  constexpr bool has_rows = Config::rank > 1 && !Config::flat;

  index block_row = 0, block_column = block_number(grid);
  if constexpr (has_rows) {
    const block_position block(grid);
    block_row = block.row;
    block_column = block.split;
  }
  const int across = has_rows ? blockDim.x : default_block_size, down = blockDim.y;
  const index first_row = has_rows ? block_row * (down * rows_per_thread) + threadIdx.y : 0;
  const index first_column = (block_column * (across * packs_per_row) + threadIdx.x) * width;

  packs<width, typename Config::pass0::loads> in[unroll];
  position<Config> at[unroll];
  bool inside[unroll];
#pragma unroll
  for (int u = 0; u < unroll; ++u) {
    const index row = first_row + (u / packs_per_row) * down;
    const index column = first_column + (u % packs_per_row) * across * width;
    if (has_rows) at[u] = at[u].template with<0, last>(memory, row);
    at[u].along[last] = column;
    inside[u] = (!has_rows || row < grid.rows) && column + width <= grid.length;
    if (!Config::gathers && !Config::guarded && inside[u]) in[u].load(memory, at[u]);
  }
  if constexpr (Config::checks_once) {
    if (block_row == 0 && block_column == 0 && threadIdx.x == 0 && threadIdx.y == 0) {
      packs<1, typename Config::pass0::loads> first;
      first.load(memory, at[0]);
      Config::check_indices(constants, first, 0);
    }
  }
  bool has_work = inside[0];
  // A later kernel may load, and ignore, what this one skips of a temporary.
#ifndef CUPRIC_PLAIN_COPIES
  if constexpr (Config::guarded) has_work = has_work && apply_guard(memory, constants, at, inside);
#endif
  if constexpr (Config::gathers) {
    if (has_work) gather_and_store(memory, constants, at, inside);
  } else if (!Config::guarded || has_work) {
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (Config::guarded && inside[u]) in[u].load(memory, at[u]);
    }
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      if (inside[u]) compute_and_store(memory, constants, in[u], at[u]);
    }
  }

  // Only a single row can end in part of a pack.
  if constexpr (!has_rows && width > 1) {
    const int rest = static_cast<int>(grid.length) & (width - 1);
    if (blockIdx.x == 0 && threadIdx.x < rest) {
      position<Config> tail;
      tail.along[last] = grid.length - rest + static_cast<int>(threadIdx.x);
      packs<1, typename Config::pass0::loads> one;
      one.load(memory, tail);
      compute_and_store(memory, constants, one, tail);
    }
  }
}

}  // namespace cupric::detail::kernels
