// Complex arithmetic. It is built from + - * / and sqrt alone, so both devices give the same bits.
#pragma once

#include "device/math/real.cuh"

// A separate namespace, found by argument-dependent lookup: a `sin` in `math` would hide the real overloads.
namespace cupric::detail::complex_math {

using namespace math;

/// Laid out as `std::complex`.
template <class T>
struct complex {
  T re = 0, im = 0;

  friend CUPRIC_INLINE complex operator-(complex z) { return {-z.re, -z.im}; }
  friend CUPRIC_INLINE complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
  friend CUPRIC_INLINE complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
  friend CUPRIC_INLINE bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }

  friend CUPRIC_INLINE complex operator*(complex a, complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  /// Smith's method, which avoids squaring the divisor. It has no branch, so that loops of it are vectorised.
  friend CUPRIC_INLINE complex smith_quotient(complex a, complex b) {
    const bool real_is_larger = fabs(b.re) >= fabs(b.im);
    const T major = real_is_larger ? b.re : b.im, minor = real_is_larger ? b.im : b.re;
    const T a_major = real_is_larger ? a.re : a.im, a_minor = real_is_larger ? a.im : a.re;
    const T slope = minor / major, a_major_scaled = a_major * slope;
    const bool by_zero = (b.re == 0) & (b.im == 0);
    const T scale = by_zero ? T(0) : major + minor * slope;
    const T re = a_major + a_minor * slope,
            im = real_is_larger ? a_minor - a_major_scaled : a_major_scaled - a_minor;
    return {(by_zero ? a.re : re) / scale, (by_zero ? a.im : im) / scale};
  }

  friend CUPRIC_INLINE complex operator/(complex a, complex b) {
    const T unscale = prescale(a, false) * prescale(b, true);
    const complex quotient = smith_quotient(a, b);
    return {quotient.re * unscale, quotient.im * unscale};
  }

  /// A division rescales an operand whose |re| + |im| is outside these bounds.
  static constexpr T max_unscaled = limits<T>::largest_finite / 2,
                     min_unscaled = 4 * limits<T>::smallest_normal;

 private:
  /// Scales a number whose parts could overflow or lose bits in a sum. Gives the factor that undoes this in a
  /// quotient.
  static CUPRIC_INLINE T prescale(complex& z, bool is_divisor) {
    constexpr T down = 0.25, up = 4 / limits<T>::epsilon;
    const T size = fabs(z.re) + fabs(z.im);
    const bool is_large = size > max_unscaled, is_small = size < min_unscaled;
    const T factor = is_large ? down : is_small ? up : T(1);
    z = {z.re * factor, z.im * factor};
    return is_divisor ? factor : is_large ? 1 / down : is_small ? 1 / up : T(1);
  }
};

// clang-format off
template <class T> CUPRIC_INLINE complex<T> conjugate(complex<T> z) { return {z.re, -z.im}; }
template <class T> CUPRIC_INLINE T real_component(complex<T> z) { return z.re; }
template <class T> CUPRIC_INLINE T imaginary_part(complex<T> z) { return z.im; }
template <class T> CUPRIC_INLINE T magnitude(complex<T> z) { return hypotenuse(z.re, z.im); }
template <class T> CUPRIC_INLINE complex<T> rounded_to_even(complex<T> z) { return {rint(z.re), rint(z.im)}; }
template <class T> CUPRIC_INLINE bool is_nan(complex<T> z) { return math::is_nan(z.re) || math::is_nan(z.im); }
template <class T> CUPRIC_INLINE bool is_finite(complex<T> z) { return math::is_finite(z.re) && math::is_finite(z.im); }
template <class T> CUPRIC_INLINE bool is_infinite(complex<T> z) { return math::is_infinite(z.re) || math::is_infinite(z.im); }
// clang-format on

template <class T>
CUPRIC_INLINE T largest_part(complex<T> z) {
  return larger(fabs(z.re), fabs(z.im));
}

template <class T>
CUPRIC_INLINE complex<T> scaled(complex<T> z, T factor) {
  return {z.re * factor, z.im * factor};
}

template <class T>
CUPRIC_INLINE complex<T> signum(complex<T> z) {
  if (z == complex<T>{}) return {};
  if (is_nan(z)) return {limits<T>::not_a_number, limits<T>::not_a_number};
  if (is_infinite(z)) {
    z = {copysign(T(math::is_infinite(z.re)), z.re), copysign(T(math::is_infinite(z.im)), z.im)};
  }
  const T largest = largest_part(z);
  z = {z.re / largest, z.im / largest};
  return {z.re / magnitude(z), z.im / magnitude(z)};
}

template <class T>
CUPRIC_INLINE complex<T> sqrt(complex<T> z) {
  constexpr T infinity = limits<T>::highest, epsilon = limits<T>::epsilon;
  if (math::is_infinite(z.im)) return {infinity, z.im};
  if (math::is_infinite(z.re)) {
    const T zero_or_nan = z.im * 0;
    return z.re > 0 ? complex<T>{infinity, zero_or_nan}
                    : complex<T>{fabs(zero_or_nan), copysign(infinity, z.im)};
  }
  if (z == complex<T>{}) return {0, z.im};
  // Powers of four keep the sum below from overflowing or losing bits.
  const T largest = largest_part(z);
  const T root_scale = largest > limits<T>::largest_finite / 4    ? T(0.5)
                       : largest < limits<T>::smallest_normal * 4 ? 1 / epsilon
                                                                  : T(1);
  const T x = fabs(z.re) * (root_scale * root_scale), y = fabs(z.im) * (root_scale * root_scale);
  const T slope = smaller(x, y) / larger(x, y);
  const T major = ::sqrt((x + larger(x, y) * ::sqrt(1 + slope * slope)) / 2) / root_scale;
  const T minor = fabs(z.im) / (2 * major);
  return z.re >= 0 ? complex<T>{major, copysign(minor, z.im)} : complex<T>{minor, copysign(major, z.im)};
}

}  // namespace cupric::detail::complex_math
