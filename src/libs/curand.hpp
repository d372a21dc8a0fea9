// The part of cuRAND that cupric calls. All of it is in CUDA 12.0.
#pragma once

#include "libs/library.hpp"

// clang-format off
#define CUPRIC_CURAND_STATUSES(X) \
  X(CURAND_STATUS_VERSION_MISMATCH, 100) \
  X(CURAND_STATUS_NOT_INITIALIZED, 101) \
  X(CURAND_STATUS_ALLOCATION_FAILED, 102) \
  X(CURAND_STATUS_LENGTH_NOT_MULTIPLE, 105) \
  X(CURAND_STATUS_LAUNCH_FAILURE, 201) \
  X(CURAND_STATUS_PREEXISTING_FAILURE, 202) \
  X(CURAND_STATUS_INITIALIZATION_FAILED, 203) \
  X(CURAND_STATUS_ARCH_MISMATCH, 204) \
  X(CURAND_STATUS_INTERNAL_ERROR, 999)

#define CUPRIC_CURAND_CONSTANTS(X) \
  X(philox, CURAND_RNG_PSEUDO_PHILOX4_32_10, 161)

#define CUPRIC_CURAND_FUNCTIONS(X) \
  X(curandCreateGenerator, void**, int) \
  X(curandGenerate, void*, void*, std::size_t) \
  X(curandGenerateNormal, void*, void*, std::size_t, float, float) \
  X(curandGenerateNormalDouble, void*, void*, std::size_t, double, double) \
  X(curandGenerateUniform, void*, void*, std::size_t) \
  X(curandGenerateUniformDouble, void*, void*, std::size_t) \
  X(curandSetGeneratorOffset, void*, unsigned long long) \
  X(curandSetPseudoRandomGeneratorSeed, void*, unsigned long long) \
  X(curandSetStream, void*, cuda::stream)
// clang-format on

namespace cupric::detail::libs::curand {

CUPRIC_DEFINE_LIBRARY("curand", CURAND, /*out_of_memory_status=*/102)

}  // namespace cupric::detail::libs::curand
