// The complex transcendental functions, with C99's branch cuts and signed zeros. The inverse functions use
// the formulas of W. Kahan, "Branch Cuts for Complex Elementary Functions" (1987).
#pragma once

#include "device/math/complex.cuh"

namespace cupric::detail::complex_math {

// clang-format off
template <class T> CUPRIC_INLINE complex<T> swapped(complex<T> z) { return {z.im, z.re}; }
template <class T> CUPRIC_INLINE complex<T> times_i(complex<T> z) { return {-z.im, z.re}; }
// clang-format on

/// A product in which an exact zero wins over an infinity or a NaN.
template <class T>
CUPRIC_INLINE T zero_or_product(T a, T b) {
  return a == 0 || b == 0 ? copysign(T(0), a) * copysign(T(1), b) : a * b;
}

/// `factor * e^x`, which can be finite when `e^x` is not.
template <class T>
CUPRIC_INLINE T times_exp(T factor, T x) {
  if (!(x > 80)) return zero_or_product(factor, ::exp(x));
  const T root = ::exp(x / 2);
  return zero_or_product(zero_or_product(factor, root), root);
}

template <class T>
CUPRIC_INLINE complex<T> exp(complex<T> z) {
  if (z.re == limits<T>::highest && !math::is_finite(z.im)) return {z.re, limits<T>::not_a_number};
  if (math::is_finite(z.re) && !math::is_finite(z.im))
    return {limits<T>::not_a_number, limits<T>::not_a_number};
  return {times_exp(::cos(z.im), z.re), times_exp(::sin(z.im), z.re)};
}

template <class T>
CUPRIC_INLINE complex<T> expm1(complex<T> z) {
  if (!(fabs(z.re) < 1)) return exp(z) - complex<T>{1, 0};
  const T half_sine = ::sin(z.im / 2);
  return {::expm1(z.re) * ::cos(z.im) - 2 * half_sine * half_sine, ::exp(z.re) * ::sin(z.im)};
}

template <class T>
CUPRIC_INLINE T log_magnitude(complex<T> z) {
  const T major = largest_part(z), minor = smaller(fabs(z.re), fabs(z.im));
  if (major > T(0.5) && major < 2) return ::log1p((major - 1) * (major + 1) + minor * minor) / 2;
  const T scale = major > limits<T>::largest_finite / 2 ? T(0.5)
                  : major < limits<T>::smallest_normal  ? 1 / limits<T>::epsilon
                                                        : T(1);
  return ::log(magnitude(scaled(z, scale))) - ::log(scale);
}

template <class T>
CUPRIC_INLINE complex<T> log(complex<T> z) {
  return {log_magnitude(z), atan2(z.im, z.re)};
}

template <class T>
CUPRIC_INLINE complex<T> log1p(complex<T> z) {
  if (!(largest_part(z) < T(0.5))) return log(complex<T>{1 + z.re, z.im});
  return {::log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

template <class T>
CUPRIC_INLINE complex<T> log2(complex<T> z) {
  return scaled(log(z), 1 / ln2<T>);
}

template <class T>
CUPRIC_INLINE complex<T> log10(complex<T> z) {
  return scaled(log(z), 1 / ln10<T>);
}

template <class T>
CUPRIC_INLINE complex<T> power(complex<T> base, complex<T> exponent) {
  if (exponent.im == 0 && fabs(exponent.re) < 100 && exponent.re == trunc(exponent.re)) {
    complex<T> result{1, 0};
    for (auto bits = static_cast<unsigned>(fabs(exponent.re)); bits != 0; bits >>= 1, base = base * base) {
      if (bits & 1) result = result == complex<T>{1, 0} ? base : result * base;
    }
    return exponent.re < 0 ? complex<T>{1, 0} / result : result;
  }
  if (base == complex<T>{} && exponent.re > 0) return {};
  return exp(exponent * log(base));
}

/// `(sinh(x) * a, cosh(x) * b)`.
template <class T>
CUPRIC_INLINE complex<T> hyperbolic_pair(T x, T a, T b) {
  if (fabs(x) > 80) return {times_exp(copysign(T(0.5), x) * a, fabs(x)), times_exp(b / 2, fabs(x))};
  return {zero_or_product(::sinh(x), a), zero_or_product(::cosh(x), b)};
}

template <class T>
CUPRIC_INLINE complex<T> sinh(complex<T> z) {
  if (math::is_infinite(z.re) && !math::is_finite(z.im)) return {z.re, limits<T>::not_a_number};
  return hyperbolic_pair(z.re, ::cos(z.im), ::sin(z.im));
}

template <class T>
CUPRIC_INLINE complex<T> cosh(complex<T> z) {
  if (math::is_infinite(z.re) && !math::is_finite(z.im)) return {fabs(z.re), limits<T>::not_a_number};
  return swapped(hyperbolic_pair(z.re, ::sin(z.im), ::cos(z.im)));
}

template <class T>
CUPRIC_INLINE complex<T> tanh(complex<T> z) {
  if (math::is_infinite(z.re) && !math::is_finite(z.im)) return {copysign(T(1), z.re), copysign(T(0), z.im)};
  if (z.im == 0) return {::tanh(z.re), z.im};
  if (z.re == 0) return {z.re, ::tan(z.im)};
  if (fabs(z.re) > 20 && math::is_finite(z.im)) {
    return {copysign(T(1), z.re), 4 * ::sin(z.im) * ::cos(z.im) * ::exp(-2 * fabs(z.re))};
  }
  const T tangent = ::tan(z.im), secant_squared = 1 + tangent * tangent, sine = ::sinh(z.re);
  const T divisor = 1 + secant_squared * sine * sine;
  return {secant_squared * ::sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
}

/// Whether 1 + z rounds to z, so that the asymptotic formulas apply.
template <class T>
CUPRIC_INLINE bool is_huge(complex<T> z) {
  return is_infinite(z) || largest_part(z) > 1 / limits<T>::epsilon;
}

template <class T>
CUPRIC_INLINE complex<T> asin(complex<T> z) {
  if (is_huge(z)) return {atan2(z.re, fabs(z.im)), copysign(log_magnitude(z) + ln2<T>, z.im)};
  if (z.re == 0) return {z.re, ::asinh(z.im)};
  const complex<T> a = sqrt(complex<T>{1 - z.re, -z.im}), b = sqrt(complex<T>{1 + z.re, z.im});
  return {atan2(z.re, a.re * b.re - a.im * b.im), ::asinh(a.re * b.im - a.im * b.re)};
}

template <class T>
CUPRIC_INLINE complex<T> acos(complex<T> z) {
  if (is_huge(z)) return {atan2(fabs(z.im), z.re), -copysign(log_magnitude(z) + ln2<T>, z.im)};
  if (z.re == 0) return {half_pi<T>, -::asinh(z.im)};
  const complex<T> a = sqrt(complex<T>{1 - z.re, -z.im}), b = sqrt(complex<T>{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), ::asinh(b.re * a.im - b.im * a.re)};
}

template <class T>
CUPRIC_INLINE complex<T> acosh(complex<T> z) {
  const complex<T> angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

template <class T>
CUPRIC_INLINE complex<T> atanh(complex<T> z) {
  const T x = fabs(z.re), y = z.im;
  if (is_huge(z)) {
    const T real = is_infinite(z) ? T(0) : x / magnitude(z) / magnitude(z);
    return {copysign(real, z.re), math::is_nan(y) ? y : copysign(half_pi<T>, y)};
  }
  if (x == 0) return {z.re, ::atan(y)};
  const T real = x == 1 && fabs(y) < limits<T>::epsilon ? (ln2<T> - ::log(fabs(y))) / 2
                                                        : ::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
  return {copysign(real, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

// clang-format off
template <class T> CUPRIC_INLINE complex<T> sin(complex<T> z) { return swapped(sinh(swapped(z))); }
template <class T> CUPRIC_INLINE complex<T> cos(complex<T> z) { return cosh(times_i(z)); }
template <class T> CUPRIC_INLINE complex<T> tan(complex<T> z) { return swapped(tanh(swapped(z))); }
template <class T> CUPRIC_INLINE complex<T> asinh(complex<T> z) { return swapped(asin(swapped(z))); }
template <class T> CUPRIC_INLINE complex<T> atan(complex<T> z) { return swapped(atanh(swapped(z))); }
// clang-format on

}  // namespace cupric::detail::complex_math
