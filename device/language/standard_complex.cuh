// Replaces <complex>, with the same formulas as array expressions use.
#pragma once

#include "device/language/standard_math.cuh"
#include "device/math/complex_functions.cuh"

namespace std {

// clang-format off
template <class T>
class complex {
 public:
  using value_type = T;
  using __parts = cupric::detail::complex_math::complex<T>;

  constexpr complex(T re = 0, T im = 0) : __value{re, im} {}
  constexpr complex(__parts parts, int) : __value(parts) {}
  template <class U>
  constexpr explicit(sizeof(U) > sizeof(T)) complex(const complex<U>& z) : complex(T(z.real()), T(z.imag())) {}

  constexpr T real() const { return __value.re; }
  constexpr T imag() const { return __value.im; }
  constexpr void real(T re) { __value.re = re; }
  constexpr void imag(T im) { __value.im = im; }

  friend complex operator+(complex z) { return z; }
  friend complex operator-(complex z) { return {-z.__value, 0}; }
  friend complex operator+(complex a, complex b) { return {a.__value + b.__value, 0}; }
  friend complex operator-(complex a, complex b) { return {a.__value - b.__value, 0}; }
  friend complex operator*(complex a, complex b) { return {a.__value * b.__value, 0}; }
  friend complex operator/(complex a, complex b) { return {a.__value / b.__value, 0}; }
  friend complex operator*(complex z, T k) { return {z.real() * k, z.imag() * k}; }
  friend complex operator*(T k, complex z) { return z * k; }
  friend complex operator/(complex z, T k) { return {z.real() / k, z.imag() / k}; }
  friend bool operator==(complex a, complex b) { return a.__value == b.__value; }
  template <class U> complex& operator+=(U other) { return *this = *this + other; }
  template <class U> complex& operator-=(U other) { return *this = *this - other; }
  template <class U> complex& operator*=(U other) { return *this = *this * other; }
  template <class U> complex& operator/=(U other) { return *this = *this / other; }

  __parts __value;
};

template <class T> constexpr T real(complex<T> z) { return z.real(); }
template <class T> constexpr T imag(complex<T> z) { return z.imag(); }
template <class T> constexpr T norm(complex<T> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> constexpr complex<T> conj(complex<T> z) { return {z.real(), -z.imag()}; }
template <class T> T abs(complex<T> z) { return magnitude(z.__value); }
template <class T> T arg(complex<T> z) { return ::atan2(z.imag(), z.real()); }
template <class T> complex<T> polar(T size, T angle = 0) { return {size * ::cos(angle), size * ::sin(angle)}; }
template <class T> complex<T> pow(complex<T> a, type_identity_t<complex<T>> b) { return {power(a.__value, b.__value), 0}; }
template <floating_point T> complex<T> pow(T a, complex<T> b) { return pow(complex<T>(a), b); }

#define CUPRIC_COMPLEX(name) \
  template <class T> complex<T> name(complex<T> z) { return {cupric::detail::complex_math::name(z.__value), 0}; }
CUPRIC_COMPLEX(acos) CUPRIC_COMPLEX(acosh) CUPRIC_COMPLEX(asin) CUPRIC_COMPLEX(asinh) CUPRIC_COMPLEX(atan)
CUPRIC_COMPLEX(atanh) CUPRIC_COMPLEX(cos) CUPRIC_COMPLEX(cosh) CUPRIC_COMPLEX(exp) CUPRIC_COMPLEX(log)
CUPRIC_COMPLEX(log10) CUPRIC_COMPLEX(sin) CUPRIC_COMPLEX(sinh) CUPRIC_COMPLEX(sqrt) CUPRIC_COMPLEX(tan)
CUPRIC_COMPLEX(tanh)
#undef CUPRIC_COMPLEX
// clang-format on

}  // namespace std
