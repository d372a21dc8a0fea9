// Shorter ways to results that are rounded to half. The operands are halves, widened.
#pragma once

#include "cupric/half.hpp"

namespace cupric::detail::kernels {

/// Correctly rounded: a quotient of halves is a tie or lies 2^-23 from one, and this is within 2^-24 of it.
__device__ __forceinline__ half half_divide(float a, float b) {
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  const float estimate = a * inverse, rest = fmaf(-b, estimate, a);
  // Zeros and infinities need no correction, which would spoil them.
  return half(fabsf(rest) > 0 ? fmaf(rest, inverse, estimate) : estimate);
}

/// Before it is rounded, it is within 0.005 of a half's last place.
__device__ __forceinline__ half half_exp(float a) {
  float power = a * 1.44269502f;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
  return half(power);
}

}  // namespace cupric::detail::kernels
