#pragma once

#include <cupric/kernel.hpp>

#ifdef __CUDACC__
#include <mma.h>
#endif

/// One warp squares a 16 by 16 matrix.
__global__ void square_with_mma([[maybe_unused]] const cupric::half* a, [[maybe_unused]] float* out) {
  CUPRIC_GPU_ONLY({
    namespace wmma = nvcuda::wmma;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> product;
    wmma::fill_fragment(product, 0.0f);
    wmma::load_matrix_sync(left, reinterpret_cast<const __half*>(a), 16);
    wmma::load_matrix_sync(right, reinterpret_cast<const __half*>(a), 16);
    wmma::mma_sync(product, left, right, product);
    wmma::store_matrix_sync(out, product, 16, wmma::mem_row_major);
  })
}
