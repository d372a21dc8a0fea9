// cuComplex.h, for programs that cannot see the toolkit's.
#pragma once

#include <vector_types.h>

#include <cmath>

using cuFloatComplex = float2;
using cuDoubleComplex = double2;
using cuComplex = float2;

// Division scales its operands, so that squaring them does not overflow.
#define CUPRIC_COMPLEX(Complex, T, f)                                                  \
  constexpr Complex make_##Complex(T real, T imaginary) { return {real, imaginary}; }  \
  constexpr T cuCreal##f(Complex z) { return z.x; }                                    \
  constexpr T cuCimag##f(Complex z) { return z.y; }                                    \
  constexpr Complex cuConj##f(Complex z) { return {z.x, -z.y}; }                       \
  constexpr Complex cuCadd##f(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; } \
  constexpr Complex cuCsub##f(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; } \
  constexpr Complex cuCmul##f(Complex a, Complex b) {                                  \
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};                             \
  }                                                                                    \
  constexpr Complex cuCfma##f(Complex a, Complex b, Complex c) {                       \
    return {a.x * b.x + c.x - a.y * b.y, a.x * b.y + c.y + a.y * b.x};                 \
  }                                                                                    \
  inline T cuCabs##f(Complex z) { return std::hypot(z.x, z.y); }                       \
  inline Complex cuCdiv##f(Complex a, Complex b) {                                     \
    const T scale = 1 / (std::fabs(b.x) + std::fabs(b.y));                             \
    const Complex divisor{b.x * scale, b.y * scale};                                   \
    const Complex product = cuCmul##f({a.x * scale, a.y * scale}, cuConj##f(divisor)); \
    const T inverse_norm = 1 / (divisor.x * divisor.x + divisor.y * divisor.y);        \
    return {product.x * inverse_norm, product.y * inverse_norm};                       \
  }
CUPRIC_COMPLEX(cuFloatComplex, float, f)
CUPRIC_COMPLEX(cuDoubleComplex, double, )
#undef CUPRIC_COMPLEX

constexpr cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
constexpr cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
constexpr cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) {
  return {static_cast<float>(z.x), static_cast<float>(z.y)};
}
