// Matrix products of any type and strides. A block of 16 by 16 threads takes a square of the result, which
// stays in registers while k-tiles of the operands pass through shared memory.
#pragma once

#include "device/kernels/gemm/gemm_layout.cuh"
#include "device/math/basics.cuh"

namespace cupric::detail::kernels {

inline constexpr int tile_k = 8;

/// Neighbours that one instruction reads from shared memory.
template <class Sum>
struct alignas(16) vector4 {
  Sum at[4];
};

/// The padding spreads the elements of one line over the banks.
template <class Sum, int Side>
using k_tile = vector4<Sum>[tile_k][Side / 4 + 1];

/// One thread's share of moving an operand: it fetches the next k-tile while the block works on this one.
template <class T, class Sum, int Side>
class tile_loader {
 public:
  __device__ __forceinline__ tile_loader(const factor_layout& factor, long long offset, long long first_line,
                                         long long lines)
      : factor_(factor) {
    // Neighbouring threads follow whichever axis is closer in memory.
    const bool follows_line = llabs(factor.along_line) < llabs(factor.between_lines);
    line_ = follows_line ? threadIdx.x / tile_k : threadIdx.x % lines_at_once;
    depth_ = follows_line ? threadIdx.x % tile_k : threadIdx.x / lines_at_once;
    lines_left_ = static_cast<int>(min(lines - first_line, static_cast<long long>(Side))) - line_;
    next_ = static_cast<const T*>(factor.first) + offset + (first_line + line_) * factor.between_lines +
            depth_ * factor.along_line;
  }

  /// What lies past an edge reads as zero.
  __device__ __forceinline__ void fetch(long long depth_left) {
    const int lines_left = depth_ < depth_left ? lines_left_ : 0;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      fetched_[i] = i * lines_at_once < lines_left ? next_[i * lines_at_once * factor_.between_lines] : T{};
    }
    next_ += tile_k * factor_.along_line;
  }

  __device__ __forceinline__ void put(k_tile<Sum, Side>& into) const {
#pragma unroll
    for (int i = 0; i < count; ++i)
      reinterpret_cast<Sum*>(into[depth_])[line_ + i * lines_at_once] = static_cast<Sum>(fetched_[i]);
  }

 private:
  static constexpr int lines_at_once = tiled_block_size / tile_k, count = Side / lines_at_once;

  const factor_layout& factor_;
  const T* next_;
  int line_, depth_, lines_left_;
  T fetched_[count];
};

template <class T, class Sum>
__device__ __forceinline__ Sum add_product(Sum sum, Sum a, Sum b) {
  if constexpr (math::is_same<T, bool>) {
    return sum | (a & b);
  } else if constexpr (complex_math::is_complex_number<T>) {
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
  } else {
    return sum + a * b;
  }
}

/// `Side` is 64 or 128. A thread has one or two vectors of rows, 64 apart, and as many of columns.
template <class T, class Sum, int Side>
__device__ __forceinline__ void tiled_gemm(const tiled_layout& work) {
  constexpr int vectors = Side / 64, span = 4 * vectors;
  // Bytes, since shared memory cannot be constructed.
  __shared__ __align__(16) unsigned char bytes[4 * sizeof(k_tile<Sum, Side>)];
  auto* const left_tiles = reinterpret_cast<k_tile<Sum, Side>*>(bytes);
  auto* const right_tiles = left_tiles + 2;

  const long long across = (work.columns + Side - 1) / Side, down = (work.rows + Side - 1) / Side;
  const long long tile = work.first_tile + blockIdx.x, entry = tile / across / down;
  const long long first_row = tile / across % down * Side, first_column = tile % across * Side;
  long long left_offset = 0, right_offset = 0, rest = entry;
#pragma unroll
  for (int axis = max_batch_axes - 1; axis >= 0; --axis) {
    if (axis >= work.batch_rank) continue;
    left_offset += rest % work.batch_extents[axis] * work.left.batch_strides[axis];
    right_offset += rest % work.batch_extents[axis] * work.right.batch_strides[axis];
    rest /= work.batch_extents[axis];
  }
  tile_loader<T, Sum, Side> left(work.left, left_offset, first_row, work.rows);
  tile_loader<T, Sum, Side> right(work.right, right_offset, first_column, work.columns);

  // A warp is 4 threads down and 8 across, so each of its reads of shared memory takes one cycle.
  const int y = threadIdx.x / 64 * 4 + threadIdx.x % 32 / 8, x = threadIdx.x / 32 % 2 * 8 + threadIdx.x % 8;
  Sum sums[span][span] = {};
  left.fetch(work.depth);
  right.fetch(work.depth);
  int stage = 0;
  for (long long depth_left = work.depth; depth_left > 0; stage ^= 1) {
    left.put(left_tiles[stage]);
    right.put(right_tiles[stage]);
    __syncthreads();
    depth_left -= tile_k;
    left.fetch(depth_left);
    right.fetch(depth_left);
#pragma unroll
    for (int k = 0; k < tile_k; ++k) {
      vector4<Sum> a[vectors], b[vectors];
#pragma unroll
      for (int q = 0; q < vectors; ++q) {
        a[q] = left_tiles[stage][k][y + 16 * q];
        b[q] = right_tiles[stage][k][x + 16 * q];
      }
#pragma unroll
      for (int i = 0; i < span; ++i) {
#pragma unroll
        for (int j = 0; j < span; ++j)
          sums[i][j] = add_product<T>(sums[i][j], a[i / 4].at[i % 4], b[j / 4].at[j % 4]);
      }
    }
  }

  T* const result = static_cast<T*>(work.result) + entry * work.rows * work.columns;
#pragma unroll
  for (int i = 0; i < span; ++i) {
    const long long row = first_row + i / 4 * 64 + 4 * y + i % 4;
#pragma unroll
    for (int j = 0; j < span; ++j) {
      const long long column = first_column + j / 4 * 64 + 4 * x + j % 4;
      if (row < work.rows && column < work.columns)
        result[row * work.columns + column] = static_cast<T>(sums[i][j]);
    }
  }
}

}  // namespace cupric::detail::kernels
