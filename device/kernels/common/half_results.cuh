// Fast paths for operations on halves whose result is rounded to half.
#pragma once

#include "cupric/half.hpp"

namespace cupric::detail::kernels {

// The card's own arithmetic on halves rounds alike, and `.rn` keeps it from being contracted.
#if __CUDA_ARCH__ >= 530
#define CUPRIC_HALF_OPERATION(name, instruction, sign)                                  \
  __device__ __forceinline__ half half_##name(half a, half b) {                         \
    unsigned short bits;                                                                \
    asm(instruction ".rn.f16 %0, %1, %2;" : "=h"(bits) : "h"(a.bits()), "h"(b.bits())); \
    return half::from_bits(bits);                                                       \
  }
#else
#define CUPRIC_HALF_OPERATION(name, instruction, sign) \
  __device__ __forceinline__ half half_##name(half a, half b) { return a sign b; }
#endif
CUPRIC_HALF_OPERATION(add, "add", +)
CUPRIC_HALF_OPERATION(subtract, "sub", -)
CUPRIC_HALF_OPERATION(multiply, "mul", *)
#undef CUPRIC_HALF_OPERATION

/// Correctly rounded: a quotient of halves is a tie or lies 2^-23 from one, and this is within 2^-24 of it.
__device__ __forceinline__ half half_divide(half dividend, half divisor) {
  const float a = dividend, b = divisor;
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  const float estimate = a * inverse, rest = fmaf(-b, estimate, a);
  // Zeros and infinities need no correction, which would spoil them.
  return half(fabsf(rest) > 0 ? fmaf(rest, inverse, estimate) : estimate);
}

/// Before it is rounded, it is within 0.005 of a half's last place.
__device__ __forceinline__ half half_exp(half a) {
  float power = float{a} * 1.44269502f;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
  return half(power);
}

}  // namespace cupric::detail::kernels
