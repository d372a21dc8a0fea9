#pragma once

#include <mma.h>

#include <type_traits>

#include "log.cuh"

__device__ inline double* shared_matrix() {
  __shared__ __align__(32) double room[32 * 32];
  return room;
}

// Logs which element of a matrix each place of a fragment gets.
template <class Use, int M, int N, int K, class T, class Layout = void, class Stored = T>
__device__ void visit_fragment(Log& log) {
  using namespace nvcuda::wmma;
  Stored* matrix = reinterpret_cast<Stored*>(shared_matrix());
  fragment<Use, M, N, K, T, Layout> rows, columns;
  const auto load = [&](auto& part, bool wants_rows) {
    for (int i = 0; i < 32; ++i) {
      const int by_rows = 32 * i + threadIdx.x, by_columns = 32 * threadIdx.x + i;
      matrix[std::is_same_v<Layout, col_major> ? by_columns : by_rows] =
          static_cast<float>(wants_rows ? i : threadIdx.x);
    }
    __syncwarp();
    if constexpr (std::is_void_v<Layout>) {
      load_matrix_sync(part, matrix, 32, mem_row_major);
    } else {
      load_matrix_sync(part, matrix, 32);
    }
    __syncwarp();
  };
  load(rows, true);
  load(columns, false);
  for (int i = 0; i < rows.num_elements; ++i)
    log(100 * static_cast<float>(rows.x[i]) + static_cast<float>(columns.x[i]));
}

template <int M, int N, int K, class T, class Sum, class Stored = T>
__device__ void visit_shape(Log& log) {
  using namespace nvcuda::wmma;
  visit_fragment<matrix_a, M, N, K, T, row_major, Stored>(log);
  visit_fragment<matrix_a, M, N, K, T, col_major, Stored>(log);
  visit_fragment<matrix_b, M, N, K, T, row_major, Stored>(log);
  visit_fragment<matrix_b, M, N, K, T, col_major, Stored>(log);
  visit_fragment<accumulator, M, N, K, Sum>(log);
}

template <int M, int N>
__global__ void tour_of_fragments(double* rows) {
  Log log(rows);
  if constexpr (M == N && M == 8) {
    visit_shape<8, 8, 4, double, double>(log);
    visit_shape<16, 16, 8, nvcuda::wmma::precision::tf32, float, float>(log);
  } else {
    visit_shape<M, N, 16, half, half>(log);
    visit_shape<M, N, 16, nv_bfloat16, float>(log);
    visit_shape<M, N, 16, signed char, int>(log);
  }
}

__global__ void fragment_of_half_a_warp(float* out) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums;
  nvcuda::wmma::fill_fragment(sums, 1);
  nvcuda::wmma::store_matrix_sync(out, sums, 16, nvcuda::wmma::mem_row_major);
}
