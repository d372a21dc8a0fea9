// The error function's relatives, and the normal distribution.
#pragma once

#include "device/math/special/series.cuh"

namespace cupric::detail::math {

#ifdef __CUDA_ARCH__
#define CUPRIC_FROM_CUDA(name, cuda_name)                         \
  CUPRIC_INLINE float name(float x) { return ::cuda_name##f(x); } \
  CUPRIC_INLINE double name(double x) { return ::cuda_name(x); }
#else
// The C library lacks these. They are in src/cpu/special/normal.cpp.
#define CUPRIC_FROM_CUDA(name, cuda_name) \
  double name(double x);                  \
  CUPRIC_INLINE float name(float x) { return static_cast<float>(name(static_cast<double>(x))); }
#endif
CUPRIC_FROM_CUDA(inverse_erf, erfinv)
CUPRIC_FROM_CUDA(inverse_erfc, erfcinv)
CUPRIC_FROM_CUDA(scaled_erfc, erfcx)
CUPRIC_FROM_CUDA(normal_cdf, normcdf)
CUPRIC_FROM_CUDA(normal_quantile, normcdfinv)
#undef CUPRIC_FROM_CUDA

template <real_type T>
CUPRIC_INLINE T log_normal_cdf(T x) {
  return x < 0 ? log(scaled_erfc(x * T(-root_of_half)) / 2) - x / 2 * x : log1p(-normal_cdf(-x));
}

}  // namespace cupric::detail::math
