// A float or complex number with an exponent of its own, so that a long product never leaves the range
// midway.
#pragma once

#include "device/math/complex.cuh"

namespace cupric::detail::math {

/// `fraction` times `step` to the power of `steps`. Scaling by powers of two rounds nothing.
template <class T>
struct scaled_number {
  using real = decltype(real_component(T{}));
  /// The product of two fractions within these bounds is normal, and one step brings any number within them.
  static constexpr real most = real(sizeof(real) == 4 ? 0x1p60 : 0x1p500), least = 1 / most;
  static constexpr real step = real(sizeof(real) == 4 ? 0x1p90 : 0x1p750);
  static constexpr int step_bits = sizeof(real) == 4 ? 90 : 750;

  scaled_number() = default;
  CUPRIC_INLINE scaled_number(T number, real earlier_steps = 0) {
    const real size = max_component(number);
    fraction = multiply(number, size > most ? 1 / step : size < least ? step : real(1));
    steps = earlier_steps + (size > most ? real(1) : size < least ? real(-1) : real(0));
  }

  CUPRIC_INLINE operator T() const {
#ifdef __CUDA_ARCH__
    if (steps == 0) return fraction;
#endif
    // Three steps take any fraction out of the type's range.
    const real factor = steps > 0 ? step : 1 / step, count = fabs(steps);
    return multiply(multiply(multiply(fraction, count > 0 ? factor : real(1)), count > 1 ? factor : real(1)),
                    count > 2 ? factor : real(1));
  }

  T fraction;
  real steps;

  static CUPRIC_INLINE real max_component(real x) { return fabs(x); }
  static CUPRIC_INLINE real max_component(complex_math::complex<real> z) { return largest_part(z); }
  static CUPRIC_INLINE real multiply(real x, real factor) { return x * factor; }
  static CUPRIC_INLINE auto multiply(complex_math::complex<real> z, real factor) { return scaled(z, factor); }
};

}  // namespace cupric::detail::math
