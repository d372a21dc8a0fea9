// The part of cuBLAS that cupric calls. All of it is in CUDA 12.0.
#pragma once

#include "libs/library.hpp"

// clang-format off
#define CUPRIC_CUBLAS_STATUSES(X) \
  X(CUBLAS_STATUS_NOT_INITIALIZED, 1) \
  X(CUBLAS_STATUS_ALLOC_FAILED, 3) \
  X(CUBLAS_STATUS_INVALID_VALUE, 7) \
  X(CUBLAS_STATUS_ARCH_MISMATCH, 8) \
  X(CUBLAS_STATUS_MAPPING_ERROR, 11) \
  X(CUBLAS_STATUS_EXECUTION_FAILED, 13) \
  X(CUBLAS_STATUS_INTERNAL_ERROR, 14) \
  X(CUBLAS_STATUS_NOT_SUPPORTED, 15)

#define CUPRIC_CUBLAS_CONSTANTS(X) \
  X(op_n, CUBLAS_OP_N, 0) \
  X(op_t, CUBLAS_OP_T, 1) \
  X(op_c, CUBLAS_OP_C, 2) \
  X(lower, CUBLAS_FILL_MODE_LOWER, 0) \
  X(upper, CUBLAS_FILL_MODE_UPPER, 1) \
  X(non_unit_diagonal, CUBLAS_DIAG_NON_UNIT, 0) \
  X(unit_diagonal, CUBLAS_DIAG_UNIT, 1) \
  X(side_left, CUBLAS_SIDE_LEFT, 0) \
  X(compute_32f, CUBLAS_COMPUTE_32F, 68) \
  X(compute_64f, CUBLAS_COMPUTE_64F, 70) \
  X(compute_tf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77) \
  X(gemm_default, CUBLAS_GEMM_DEFAULT, -1) \
  X(no_reduced_precision_reduction, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16) \
  X(arch_mismatch, CUBLAS_STATUS_ARCH_MISMATCH, 8) \
  X(not_supported, CUBLAS_STATUS_NOT_SUPPORTED, 15)

#define CUPRIC_CUBLAS_FUNCTIONS(X) \
  X(cublasCreate_v2, void**) \
  X(cublasDestroy_v2, void*) \
  X(cublasSetMathMode, void*, int) \
  X(cublasSetStream_v2, void*, cuda::stream) \
  X(cublasSetWorkspace_v2, void*, void*, std::size_t) \
  X(cublasGemmEx_64, void*, int, int, std::int64_t, std::int64_t, std::int64_t, const void*, \
    const void*, int, std::int64_t, const void*, int, std::int64_t, const void*, void*, int, std::int64_t, int, int) \
  X(cublasGemmStridedBatchedEx_64, void*, int, int, std::int64_t, std::int64_t, std::int64_t, const void*, \
    const void*, int, std::int64_t, long long, const void*, int, std::int64_t, long long, const void*, \
    void*, int, std::int64_t, long long, std::int64_t, int, int) \
  CUPRIC_EACH_TYPE(X, cublas, geqrfBatched, void*, int, int, void*, int, void*, int*, int) \
  CUPRIC_EACH_TYPE(X, cublas, getrfBatched, void*, int, void*, int, void*, void*, int) \
  CUPRIC_EACH_TYPE(X, cublas, getrsBatched, void*, int, int, int, void*, int, void*, void*, int, int*, int) \
  CUPRIC_EACH_TYPE(X, cublas, trsmBatched, void*, int, int, int, int, int, int, const void*, void*, int, void*, int, int) \
  CUPRIC_EACH_TYPE(X, cublas, trsm_v2_64, void*, int, int, int, int, std::int64_t, std::int64_t, const void*, \
                   void*, std::int64_t, void*, std::int64_t)
// clang-format on

namespace cupric::detail::libs::cublas {

CUPRIC_DEFINE_LIBRARY("cublas", CUBLAS, /*out_of_memory_status=*/3)

}  // namespace cupric::detail::libs::cublas
