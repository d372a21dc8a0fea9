// Everything under device/math/ is built by NVRTC for the GPU and by the host compiler for the CPU's loops,
// so the two devices share one definition of each operation. None of it uses a toolkit header.
#pragma once

#ifndef __CUDACC_RTC__
// Not <cmath>: the formulas need the float overloads in the global namespace, where CUDA has them.
#include <math.h>
#endif

#include "cupric/half.hpp"

namespace cupric::detail::math {

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T>
concept real_type = is_same<T, float> || is_same<T, double>;
template <class T>
concept short_float_type = is_same<T, half> || is_same<T, bfloat16>;
/// Includes bool.
template <class T>
concept integer_type = requires(T value) { value % value; };

template <integer_type T>
inline constexpr bool is_signed = T(-1) < T(1) && !is_same<T, bool>;
template <integer_type T>
inline constexpr int bit_count = 8 * sizeof(T);

/// In an unsigned type at least as wide, where overflow is defined.
template <integer_type T>
CUPRIC_INLINE constexpr auto wrapping(T value) {
  if constexpr (sizeof(T) <= sizeof(unsigned)) {
    return static_cast<unsigned>(+value);
  } else {
    return static_cast<unsigned long long>(value);
  }
}

template <class T>
struct limits;

template <integer_type T>
struct limits<T> {
  static constexpr T highest = static_cast<T>(~0ULL >> (64 - bit_count<T> + is_signed<T>));
  static constexpr T lowest = is_signed<T> ? static_cast<T>(-static_cast<long long>(highest) - 1) : T(0);
};

template <>
struct limits<float> {
  static constexpr float highest = CUPRIC_INFINITY;
  static constexpr float lowest = -highest;
  static constexpr float not_a_number = CUPRIC_NAN;
  static constexpr float largest_finite = 0x1.fffffep127f;
  static constexpr float smallest_normal = 0x1p-126f;
  static constexpr float epsilon = 0x1p-23f;
};

template <>
struct limits<double> {
  static constexpr double highest = CUPRIC_INFINITY;
  static constexpr double lowest = -highest;
  static constexpr double not_a_number = CUPRIC_NAN;
  static constexpr double largest_finite = 0x1.fffffffffffffp1023;
  static constexpr double smallest_normal = 0x1p-1022;
  static constexpr double epsilon = 0x1p-52;
};

template <real_type T>
inline constexpr T ln2 = T(0.693147180559945309417);
template <real_type T>
inline constexpr T ln10 = T(2.30258509299404568402);
template <real_type T>
inline constexpr T half_pi = T(1.57079632679489661923);

}  // namespace cupric::detail::math

namespace cupric::detail::complex_math {

/// In complex.cuh.
template <class T>
struct complex;

template <class T>
inline constexpr bool is_complex_number = false;
template <class T>
inline constexpr bool is_complex_number<complex<T>> = true;

}  // namespace cupric::detail::complex_math
