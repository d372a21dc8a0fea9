// `numeric_limits` for CUDA's 16-bit floats. libcu++ has them on a GPU, and here `cuda::std` is the host's
// library.
#pragma once

#include <concepts>
#include <limits>

namespace cupric::detail::halves {

template <class Scalar, class Raw, int Digits>
struct limits {
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false,
                        has_infinity = true, has_quiet_NaN = true;
  static constexpr int digits = Digits, radix = 2;

  static constexpr Scalar min() { return Raw{unit}; }
  static constexpr Scalar max() { return Raw{0x8000 - unit - 1}; }
  static constexpr Scalar lowest() { return Raw{0x10000 - unit - 1}; }
  static constexpr Scalar epsilon() { return Raw{0x4000 - Digits * unit}; }
  static constexpr Scalar infinity() { return Raw{0x8000 - unit}; }
  static constexpr Scalar quiet_NaN() { return Raw{0x8000 - unit / 2}; }
  static constexpr Scalar denorm_min() { return Raw{1}; }

 private:
  /// The last bit of the exponent.
  static constexpr unsigned short unit = 1 << (Digits - 1);
};

}  // namespace cupric::detail::halves
