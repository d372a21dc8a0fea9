// The part of cuFFT that cupric calls. All of it is in CUDA 12.0.
#pragma once

#include "libs/library.hpp"

// clang-format off
#define CUPRIC_CUFFT_STATUSES(X) \
  X(CUFFT_INVALID_PLAN, 1) \
  X(CUFFT_ALLOC_FAILED, 2) \
  X(CUFFT_INVALID_VALUE, 4) \
  X(CUFFT_INTERNAL_ERROR, 5) \
  X(CUFFT_EXEC_FAILED, 6) \
  X(CUFFT_SETUP_FAILED, 7) \
  X(CUFFT_INVALID_SIZE, 8) \
  X(CUFFT_NOT_SUPPORTED, 16)

#define CUPRIC_CUFFT_CONSTANTS(X) \
  X(forward, CUFFT_FORWARD, -1) \
  X(inverse, CUFFT_INVERSE, 1) \
  X(no_memory, CUFFT_ALLOC_FAILED, 2) \
  X(internal_error, CUFFT_INTERNAL_ERROR, 5) \
  X(invalid_size, CUFFT_INVALID_SIZE, 8)

#define CUPRIC_CUFFT_FUNCTIONS(X) \
  X(cufftCreate, int*) \
  X(cufftDestroy, int) \
  X(cufftSetAutoAllocation, int, int) \
  X(cufftSetStream, int, cuda::stream) \
  X(cufftSetWorkArea, int, void*) \
  X(cufftXtExec, int, const void*, void*, int) \
  X(cufftXtMakePlanMany, int, int, long long*, long long*, long long, long long, int, long long*, long long, \
    long long, int, long long, std::size_t*, int)
// clang-format on

namespace cupric::detail::libs::cufft {

CUPRIC_DEFINE_LIBRARY("cufft", CUFFT, /*out_of_memory_status=*/2)

}  // namespace cupric::detail::libs::cufft
