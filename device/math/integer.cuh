// Integer operations, defined for every input: overflow wraps, and division by zero gives 0.
#pragma once

#include "device/math/traits.cuh"

namespace cupric::detail::math {

// From sm_90 on, CUDA 13.0's ptxas fuses `max(max(-a, b), c)`, or the same with min, into one three-input
// instruction and drops the negation. These overloads hide both the negation and the min or max from it.
// Users' code is repaired as PTX instead, in src/jit/compile/ptx.cpp.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
template <class T>
concept has_min_max_bug = integer_type<T> && is_signed<T> && sizeof(T) <= 4;

template <has_min_max_bug T>
CUPRIC_INLINE T negated(T a) {
  unsigned opaque;  // Its top bit is 0, which ptxas cannot know.
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(opaque));
  return T((opaque >> 31) - wrapping(a));
}

template <has_min_max_bug T>
CUPRIC_INLINE T if_less(T a, T b, T then, T otherwise) {
  int chosen;
  asm("{.reg .pred less; setp.lt.s32 less, %1, %2; selp.b32 %0, %3, %4, less;}"
      : "=r"(chosen)
      : "r"(int{a}), "r"(int{b}), "r"(int{then}), "r"(int{otherwise}));
  return T(chosen);
}
#endif

// clang-format off
template <integer_type T> CUPRIC_INLINE T if_less(T a, T b, T then, T otherwise) { return a < b ? then : otherwise; }
template <integer_type T> CUPRIC_INLINE T plus(T a, T b) { return T(wrapping(a) + wrapping(b)); }
template <integer_type T> CUPRIC_INLINE T minus(T a, T b) { return T(wrapping(a) - wrapping(b)); }
template <integer_type T> CUPRIC_INLINE T times(T a, T b) { return T(wrapping(a) * wrapping(b)); }
template <integer_type T> CUPRIC_INLINE T negated(T a) { return T(0 - wrapping(a)); }
template <integer_type T> CUPRIC_INLINE T inverted(T a) { return T(~wrapping(a)); }
template <integer_type T> CUPRIC_INLINE bool is_negative(T a) { return is_signed<T> && static_cast<long long>(a) < 0; }
template <integer_type T> CUPRIC_INLINE T magnitude(T a) { return is_negative(a) ? negated(a) : a; }
template <integer_type T> CUPRIC_INLINE T signum(T a) { return is_negative(a) ? T(-1) : T(a != 0); }
template <integer_type T> CUPRIC_INLINE T larger(T a, T b) { return if_less(a, b, b, a); }
template <integer_type T> CUPRIC_INLINE T smaller(T a, T b) { return if_less(b, a, b, a); }
template <integer_type T> CUPRIC_INLINE T rounded_up(T a) { return a; }
template <integer_type T> CUPRIC_INLINE T rounded_down(T a) { return a; }
template <integer_type T> CUPRIC_INLINE T rounded_to_even(T a) { return a; }
template <integer_type T> CUPRIC_INLINE T rounded_to_zero(T a) { return a; }
template <integer_type T> CUPRIC_INLINE bool is_finite(T) { return true; }
template <integer_type T> CUPRIC_INLINE bool is_infinite(T) { return false; }
template <integer_type T> CUPRIC_INLINE bool is_nan(T) { return false; }

CUPRIC_INLINE bool plus(bool a, bool b) { return a | b; }
CUPRIC_INLINE bool times(bool a, bool b) { return a & b; }
CUPRIC_INLINE bool inverted(bool a) { return !a; }
// clang-format on

template <integer_type T>
CUPRIC_INLINE T shifted_left(T a, T by) {
  return wrapping(by) < bit_count<T> ? T(wrapping(a) << by) : T(0);
}

template <integer_type T>
CUPRIC_INLINE T shifted_right(T a, T by) {
  return wrapping(by) < bit_count<T> ? T(a >> by) : T(is_negative(a) ? -1 : 0);
}

// Division has no branches. A scalar divisor would give each of a thread's elements the same ones, and the
// time that NVRTC spends threading jumps through those grows exponentially.

/// 1 in place of the divisors that can trap.
template <integer_type T>
CUPRIC_INLINE T safe_divisor(T b) {
  return wrapping(T(wrapping(b) + is_signed<T>)) <= is_signed<T> ? T(1) : b;
}

template <integer_type T>
CUPRIC_INLINE T truncated_quotient(T a, T b) {
  const T divisor = safe_divisor(b);
  return times(T(a / divisor), divisor == T(1) ? b : T(1));
}

template <integer_type T>
CUPRIC_INLINE T truncated_remainder(T a, T b) {
  return T(a % safe_divisor(b));
}

template <integer_type T>
CUPRIC_INLINE bool truncation_rounds_up(T a, T b) {
  return times(truncated_remainder(a, b) != 0, is_negative(T(a ^ b)));
}

template <integer_type T>
CUPRIC_INLINE T floored_quotient(T a, T b) {
  return minus(truncated_quotient(a, b), T(truncation_rounds_up(a, b)));
}

template <integer_type T>
CUPRIC_INLINE T floored_remainder(T a, T b) {
  return plus(truncated_remainder(a, b), truncation_rounds_up(a, b) ? b : T(0));
}

template <integer_type T>
CUPRIC_INLINE T power(T base, T exponent) {
  if (is_negative(exponent) && magnitude(base) != 1) return 0;
  T result = 1;
  for (auto bits = wrapping(exponent); bits != 0; bits >>= 1, base = times(base, base)) {
    if (bits & 1) result = times(result, base);
  }
  return result;
}

}  // namespace cupric::detail::math
