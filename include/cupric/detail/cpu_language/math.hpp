// The functions that CUDA adds to <math.h>. The fast ones are exact here.
#pragma once

// Not <cmath>: CUDA has the float overloads in the global namespace, and without them abs(-0.5f) is 0.
#include <stdlib.h>
#include "cupric/detail/global_math.hpp"
#include "cupric/detail/posix_math.hpp"

#include <cfenv>
#include <cfloat>
#include <climits>
#include <limits>
#include <numbers>
#include <type_traits>

#include "cupric/detail/cpu_language/extreme.hpp"
#include "cupric/detail/cpu_language/extreme_functions.hpp"

namespace cupric::detail::cpu {

// Not the array functions of these names.
using ::copysign, ::erf, ::erfc, ::exp, ::log, ::remainder, ::sin, ::sqrt;

/// A number, or an enum or a class that converts to one.
template <class T>
concept plain_number = std::is_arithmetic_v<decltype(+std::declval<T&>())>;

inline double sine_of_half_turns(double x) {
  const double turned = remainder(x, 2);
  return sin(std::numbers::pi * (fabs(turned) > 0.5 ? copysign(1, turned) - turned : turned));
}

inline double scaled_erfc(double x) {
  if (!(x > 25)) return exp(x * x) * erfc(x);
  double sum = 1;
  for (int term = 7; term > 0; --term) sum = 1 - sum * (2 * term - 1) / (2 * x * x);
  return sum / (x * sqrt(std::numbers::pi));
}

/// By Newton's method on log(erfc), which is concave, so it converges from any start.
inline double inverse_erfc(double y) {
  if (y > 1) return -inverse_erfc(2 - y);
  if (!(y > 0)) return y == 0 ? HUGE_VAL : NAN;
  double x = sqrt(-log(y));
  for (int round = 0; round < 8; ++round)
    x += (log(scaled_erfc(x)) - x * x - log(y)) * scaled_erfc(x) / (2 * std::numbers::inv_sqrtpi);
  return x;
}

inline double inverse_erf(double y) {
  if (!(fabs(y) < 0.5)) return copysign(inverse_erfc(1 - fabs(y)), y);
  double x = y / (2 * std::numbers::inv_sqrtpi);
  for (int round = 0; round < 5; ++round) x -= (erf(x) - y) * exp(x * x) / (2 * std::numbers::inv_sqrtpi);
  return x;
}

/// Of order 0 or 1, by its power series, whose terms all have one sign.
inline double modified_bessel(int order, double x) {
  double term = order == 0 ? 1 : x / 2, sum = term;
  for (int k = 1; fabs(term) > fabs(sum) * 0x1p-60; ++k) sum += term *= x * x / (4.0 * k * (k + order));
  return sum;
}

/// Sets the rounding mode while it lives.
class rounding_scope {
 public:
  explicit rounding_scope(int mode) : usual_(std::fegetround()), differs_(mode != usual_) {
    if (differs_) std::fesetround(mode);
  }
  rounding_scope(const rounding_scope&) = delete;
  rounding_scope& operator=(const rounding_scope&) = delete;
  ~rounding_scope() {
    if (differs_) std::fesetround(usual_);
  }

 private:
  int usual_;
  bool differs_;
};

/// The volatile copy keeps arithmetic between two changes of mode.
template <class T>
T opaque(T value) {
  const volatile T copy = value;
  return copy;
}

/// A NaN gives 0, or only the top bit if either type has 64 bits.
template <class Integer, class Real>
Integer saturated(Real whole) {
  using limits = std::numeric_limits<Integer>;
  constexpr bool is_wide = sizeof(Integer) == 8 || sizeof(Real) == 8;
  if (whole != whole) return is_wide ? static_cast<Integer>(1ULL << (8 * sizeof(Integer) - 1)) : 0;
  if (whole >= static_cast<Real>(limits::max())) return limits::max();
  return whole <= static_cast<Real>(limits::min()) ? limits::min() : static_cast<Integer>(whole);
}

}  // namespace cupric::detail::cpu

template <cupric::detail::cpu::plain_number A, cupric::detail::cpu::plain_number B>
inline auto min(A a, B b) {
  using common = decltype(+a + +b);
  return cupric::detail::cpu::extreme<false>(static_cast<common>(a), static_cast<common>(b));
}

template <cupric::detail::cpu::plain_number A, cupric::detail::cpu::plain_number B>
inline auto max(A a, B b) {
  using common = decltype(+a + +b);
  return cupric::detail::cpu::extreme<true>(static_cast<common>(a), static_cast<common>(b));
}

// Templates, so that a C library which has gained one of them wins.
#define CUPRIC_MATH(name, formula)                            \
  template <cupric::detail::cpu::plain_number T>              \
  auto name(T argument) {                                     \
    using namespace cupric::detail::cpu;                      \
    const double x = argument;                                \
    return static_cast<decltype(::sqrt(+argument))>(formula); \
  }                                                           \
  template <class = void>                                     \
  float name##f(float x) {                                    \
    return name<float>(x);                                    \
  }

// clang-format off
CUPRIC_MATH(rsqrt, 1 / ::sqrt(x))
CUPRIC_MATH(rcbrt, 1 / ::cbrt(x))
CUPRIC_MATH(sinpi, sine_of_half_turns(x))
CUPRIC_MATH(cospi, sine_of_half_turns(0.5 - ::fabs(::remainder(x, 2))))
CUPRIC_MATH(erfcx, scaled_erfc(x))
CUPRIC_MATH(erfinv, inverse_erf(x))
CUPRIC_MATH(erfcinv, inverse_erfc(x))
CUPRIC_MATH(normcdf, ::erfc(-x * (std::numbers::sqrt2 / 2)) / 2)
CUPRIC_MATH(normcdfinv, -std::numbers::sqrt2 * inverse_erfc(2 * x))
CUPRIC_MATH(cyl_bessel_i0, modified_bessel(0, x))
CUPRIC_MATH(cyl_bessel_i1, modified_bessel(1, x))
#undef CUPRIC_MATH

template <cupric::detail::cpu::plain_number T> T norm(int count, const T* parts) {
  double length = 0;
  for (int part = 0; part < count; ++part) length = hypot(length, parts[part]);
  return static_cast<T>(length);
}
template <cupric::detail::cpu::plain_number T> T rnorm(int count, const T* parts) { return 1 / norm(count, parts); }
template <class = void> float normf(int count, const float* parts) { return norm(count, parts); }
template <class = void> float rnormf(int count, const float* parts) { return rnorm(count, parts); }

template <std::same_as<float> T> float exp10(T x) { return exp10f(x); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline double norm3d(double a, double b, double c) { return hypot(hypot(a, b), c); }
inline double norm4d(double a, double b, double c, double d) { return hypot(hypot(a, b), hypot(c, d)); }
inline double rhypot(double a, double b) { return 1 / hypot(a, b); }
inline double rnorm3d(double a, double b, double c) { return 1 / norm3d(a, b, c); }
inline double rnorm4d(double a, double b, double c, double d) { return 1 / norm4d(a, b, c, d); }
inline float norm3df(float a, float b, float c) { return static_cast<float>(norm3d(a, b, c)); }
inline float norm4df(float a, float b, float c, float d) { return static_cast<float>(norm4d(a, b, c, d)); }
inline float rhypotf(float a, float b) { return static_cast<float>(rhypot(a, b)); }
inline float rnorm3df(float a, float b, float c) { return static_cast<float>(rnorm3d(a, b, c)); }
inline float rnorm4df(float a, float b, float c, float d) { return static_cast<float>(rnorm4d(a, b, c, d)); }
inline double fdivide(double a, double b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }
// clang-format on

// glibc declares these names, and does not export them.
extern "C" {
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline float __powf(float x, float y) noexcept { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
}

#define CUPRIC_ROUNDED(signature, mode, formula)              \
  template <class = void>                                     \
  signature {                                                 \
    using cupric::detail::cpu::opaque;                        \
    const cupric::detail::cpu::rounding_scope rounding(mode); \
    return opaque(formula);                                   \
  }
#define CUPRIC_ROUNDED_ARITHMETIC(T, letter, fma_name, suffix, mode)                \
  CUPRIC_ROUNDED(T __##letter##add_##suffix(T a, T b), mode, opaque(a) + b)         \
  CUPRIC_ROUNDED(T __##letter##sub_##suffix(T a, T b), mode, opaque(a) - b)         \
  CUPRIC_ROUNDED(T __##letter##mul_##suffix(T a, T b), mode, opaque(a) * b)         \
  CUPRIC_ROUNDED(T __##letter##div_##suffix(T a, T b), mode, opaque(a) / opaque(b)) \
  CUPRIC_ROUNDED(T __##letter##rcp_##suffix(T a), mode, 1 / opaque(a))              \
  CUPRIC_ROUNDED(T __##letter##sqrt_##suffix(T a), mode, sqrt(opaque(a)))           \
  CUPRIC_ROUNDED(T __##fma_name##_##suffix(T a, T b, T c), mode, fma(opaque(a), b, c))
#define CUPRIC_ROUNDED_INTEGER(Integer, name, suffix, mode, to_whole) \
  inline Integer __float2##name##_##suffix(float x) {                 \
    return cupric::detail::cpu::saturated<Integer>(to_whole(x));      \
  }                                                                   \
  inline Integer __double2##name##_##suffix(double x) {               \
    return cupric::detail::cpu::saturated<Integer>(to_whole(x));      \
  }                                                                   \
  CUPRIC_ROUNDED(float __##name##2float_##suffix(Integer x), mode, static_cast<float>(opaque(x)))
#define CUPRIC_ROUNDING_MODE(suffix, mode, to_whole)                                                \
  CUPRIC_ROUNDED_ARITHMETIC(float, f, fmaf, suffix, mode)                                           \
  CUPRIC_ROUNDED(float __fmaf_ieee_##suffix(float a, float b, float c), mode, fma(opaque(a), b, c)) \
  CUPRIC_ROUNDED_ARITHMETIC(double, d, fma, suffix, mode)                                           \
  CUPRIC_ROUNDED_INTEGER(int, int, suffix, mode, to_whole)                                          \
  CUPRIC_ROUNDED_INTEGER(unsigned, uint, suffix, mode, to_whole)                                    \
  CUPRIC_ROUNDED_INTEGER(long long, ll, suffix, mode, to_whole)                                     \
  CUPRIC_ROUNDED_INTEGER(unsigned long long, ull, suffix, mode, to_whole)                           \
  CUPRIC_ROUNDED(float __double2float_##suffix(double x), mode, static_cast<float>(opaque(x)))      \
  CUPRIC_ROUNDED(double __ll2double_##suffix(long long x), mode, static_cast<double>(opaque(x)))    \
  CUPRIC_ROUNDED(double __ull2double_##suffix(unsigned long long x), mode, static_cast<double>(opaque(x)))

CUPRIC_ROUNDING_MODE(rn, FE_TONEAREST, rint)
CUPRIC_ROUNDING_MODE(rz, FE_TOWARDZERO, trunc)
CUPRIC_ROUNDING_MODE(ru, FE_UPWARD, ceil)
CUPRIC_ROUNDING_MODE(rd, FE_DOWNWARD, floor)

#undef CUPRIC_ROUNDING_MODE
#undef CUPRIC_ROUNDED_INTEGER
#undef CUPRIC_ROUNDED_ARITHMETIC
#undef CUPRIC_ROUNDED
