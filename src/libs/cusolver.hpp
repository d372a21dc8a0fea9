// The part of cuSOLVER's dense interface that cupric calls.
#pragma once

#include "libs/cublas.hpp"

// clang-format off
#define CUPRIC_CUSOLVER_STATUSES(X) \
  X(CUSOLVER_STATUS_NOT_INITIALIZED, 1) \
  X(CUSOLVER_STATUS_ALLOC_FAILED, 2) \
  X(CUSOLVER_STATUS_INVALID_VALUE, 3) \
  X(CUSOLVER_STATUS_ARCH_MISMATCH, 4) \
  X(CUSOLVER_STATUS_MAPPING_ERROR, 5) \
  X(CUSOLVER_STATUS_EXECUTION_FAILED, 6) \
  X(CUSOLVER_STATUS_INTERNAL_ERROR, 7) \
  X(CUSOLVER_STATUS_NOT_SUPPORTED, 9)

#define CUPRIC_CUSOLVER_CONSTANTS(X) \
  X(without_vectors, CUSOLVER_EIG_MODE_NOVECTOR, 0) \
  X(with_vectors, CUSOLVER_EIG_MODE_VECTOR, 1)

// The 64-bit interface starts with a handle and options, gives each matrix a type and a leading dimension,
// and ends with workspace on the device and on the host.
#define CUPRIC_TYPED int, void*
#define CUPRIC_MATRIX int, void*, std::int64_t
#define CUPRIC_WORKSPACES void*, std::size_t, void*, std::size_t
#define CUPRIC_WITH_SIZE(X, name, ...) \
  X(name##_bufferSize, void*, void*, __VA_ARGS__, int, std::size_t*, std::size_t*) \
  X(name, void*, void*, __VA_ARGS__, int, CUPRIC_WORKSPACES, void*)

#define CUPRIC_CUSOLVER_Q(X, name) \
  X(name##_bufferSize, void*, int, int, int, void*, int, void*, int*) \
  X(name, void*, int, int, int, void*, int, void*, void*, int, void*)

/// These are in CUDA 12.0.
#define CUPRIC_CUSOLVER_FUNCTIONS(X) \
  X(cusolverDnCreate, void**) \
  X(cusolverDnCreateGesvdjInfo, void**) \
  X(cusolverDnCreateParams, void**) \
  X(cusolverDnDestroy, void*) \
  X(cusolverDnSetStream, void*, cuda::stream) \
  X(cusolverDnXgetrf_bufferSize, void*, void*, std::int64_t, std::int64_t, CUPRIC_MATRIX, int, std::size_t*, std::size_t*) \
  X(cusolverDnXgetrf, void*, void*, std::int64_t, std::int64_t, CUPRIC_MATRIX, void*, int, CUPRIC_WORKSPACES, void*) \
  X(cusolverDnXgetrs, void*, void*, int, std::int64_t, std::int64_t, CUPRIC_MATRIX, void*, CUPRIC_MATRIX, void*) \
  CUPRIC_WITH_SIZE(X, cusolverDnXgeqrf, std::int64_t, std::int64_t, CUPRIC_MATRIX, CUPRIC_TYPED) \
  CUPRIC_WITH_SIZE(X, cusolverDnXgesvd, signed char, signed char, std::int64_t, std::int64_t, CUPRIC_MATRIX, \
                   CUPRIC_TYPED, CUPRIC_MATRIX, CUPRIC_MATRIX) \
  CUPRIC_WITH_SIZE(X, cusolverDnXpotrf, int, std::int64_t, CUPRIC_MATRIX) \
  CUPRIC_WITH_SIZE(X, cusolverDnXsyevd, int, int, std::int64_t, CUPRIC_MATRIX, CUPRIC_TYPED) \
  CUPRIC_CUSOLVER_Q(X, cusolverDnSorgqr) \
  CUPRIC_CUSOLVER_Q(X, cusolverDnDorgqr) \
  CUPRIC_CUSOLVER_Q(X, cusolverDnCungqr) \
  CUPRIC_CUSOLVER_Q(X, cusolverDnZungqr) \
  CUPRIC_EACH_TYPE(X, cusolverDn, gesvdjBatched_bufferSize, void*, int, int, int, void*, int, void*, void*, int, \
                   void*, int, int*, void*, int) \
  CUPRIC_EACH_TYPE(X, cusolverDn, gesvdjBatched, void*, int, int, int, void*, int, void*, void*, int, void*, int, \
                   void*, int, void*, void*, int) \
  CUPRIC_EACH_TYPE(X, cusolverDn, potrfBatched, void*, int, int, void*, int, void*, int)

/// These came with cuSOLVER 11.7.1, in CUDA 12.6 Update 2, and each has a fallback.
#define CUPRIC_NEWER_CUSOLVER_FUNCTIONS(X) \
  CUPRIC_WITH_SIZE(X, cusolverDnXgeev, int, int, std::int64_t, CUPRIC_MATRIX, CUPRIC_TYPED, CUPRIC_MATRIX, CUPRIC_MATRIX) \
  X(cusolverDnXsyevBatched_bufferSize, void*, void*, int, int, std::int64_t, CUPRIC_MATRIX, CUPRIC_TYPED, int, \
    std::size_t*, std::size_t*, std::int64_t) \
  X(cusolverDnXsyevBatched, void*, void*, int, int, std::int64_t, CUPRIC_MATRIX, CUPRIC_TYPED, int, CUPRIC_WORKSPACES, \
    void*, std::int64_t)
// clang-format on

namespace cupric::detail::libs::cusolver {

CUPRIC_DEFINE_LIBRARY("cusolver", CUSOLVER, /*out_of_memory_status=*/2)
CUPRIC_NEWER_CUSOLVER_FUNCTIONS(CUPRIC_LIBRARY_FUNCTION)

}  // namespace cupric::detail::libs::cusolver
