// Summing polynomials and Chebyshev series.
#pragma once

#include "device/math/real.cuh"

#ifdef __CUDACC__
/// For a long function, which a kernel should not repeat for each element that a thread holds.
#define CUPRIC_OUT_OF_LINE inline __device__ __noinline__
/// Before a loop over constants, so that they become operands.
#define CUPRIC_UNROLLED _Pragma("unroll")
#else
#define CUPRIC_OUT_OF_LINE inline
#define CUPRIC_UNROLLED _Pragma("GCC unroll 32")
#endif

namespace cupric::detail::math {

inline constexpr double half_turn = 2 * half_pi<double>, root_of_turn = 2.50662827463100050242,
                        root_of_half = 0.707106781186547524401;

/// One instruction on a GPU. A CPU's `fma` may be a call.
template <real_type T>
CUPRIC_INLINE T multiply_add(T a, T b, T c) {
#ifdef __CUDA_ARCH__
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// The constant term comes first.
template <real_type T, class... Higher>
CUPRIC_INLINE T polynomial(T x, double lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return T(lowest);
  } else {
    return multiply_add(polynomial(x, higher...), x, T(lowest));
  }
}

/// Clenshaw's sum at `t` from -1 to 1. A float needs only the first `FloatTerms`. Each table interpolates its
/// function at 48 Chebyshev nodes, and ends where the terms fall below 4e-17 of its least value.
template <int FloatTerms, real_type T, int Terms>
CUPRIC_INLINE T chebyshev_series(T t, const double (&terms)[Terms]) {
  constexpr int count = is_same<T, float> ? FloatTerms : Terms;
#ifdef __CUDA_ARCH__
  T next = 0, after_next = 0;
  CUPRIC_UNROLLED
  for (int k = count - 1; k > 0; --k) {
    const T current = multiply_add(2 * t, next, T(terms[k]) - after_next);
    after_next = next, next = current;
  }
  return multiply_add(t, next, -after_next) + T(terms[0]);
#else
  // A CPU would wait for each step, so the even and the odd terms go side by side, as series in T2(t).
  const T u = 2 * t * t - 1;
  T next[2] = {}, after_next[2] = {};
  CUPRIC_UNROLLED
  for (int k = count - 1; k > 0; --k) {
    const T current = k + 2 < count ? 2 * u * next[k % 2] + (T(terms[k]) - after_next[k % 2]) : T(terms[k]);
    after_next[k % 2] = next[k % 2], next[k % 2] = current;
  }
  return (u * next[0] - after_next[0]) + t * (next[1] - after_next[1]) + T(terms[0]);
#endif
}

}  // namespace cupric::detail::math
