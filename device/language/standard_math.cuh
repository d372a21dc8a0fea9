// Replaces <cmath>, <cfloat>, <limits> and <numbers>.
#pragma once

#include "cupric/detail/portable.hpp"
#include "device/language/standard_types.cuh"

// clang-format off
#define INFINITY CUPRIC_INFINITY
#define NAN CUPRIC_NAN
#define HUGE_VALF INFINITY
#define HUGE_VAL static_cast<double>(INFINITY)
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.31830988618379067154
#define M_2_PI (2 * M_1_PI)
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 (M_SQRT2 / 2)

// As on the host, integers and mixed types are computed in double.
#define CUPRIC_UNARY(name) \
  template <std::integral T> __device__ double name(T x) { return name(static_cast<double>(x)); } \
  namespace std { using ::name, ::name##f; }
#define CUPRIC_BINARY(name) \
  template <class A, class B> requires(std::is_arithmetic_v<A> && std::is_arithmetic_v<B>) \
  __device__ double name(A a, B b) { return name(static_cast<double>(a), static_cast<double>(b)); } \
  namespace std { using ::name, ::name##f; }
CUPRIC_UNARY(acos) CUPRIC_UNARY(acosh) CUPRIC_UNARY(asin) CUPRIC_UNARY(asinh) CUPRIC_UNARY(atan)
CUPRIC_UNARY(atanh) CUPRIC_UNARY(cbrt) CUPRIC_UNARY(ceil) CUPRIC_UNARY(cos) CUPRIC_UNARY(cosh)
CUPRIC_UNARY(erf) CUPRIC_UNARY(erfc) CUPRIC_UNARY(exp) CUPRIC_UNARY(exp2) CUPRIC_UNARY(expm1)
CUPRIC_UNARY(fabs) CUPRIC_UNARY(floor) CUPRIC_UNARY(lgamma) CUPRIC_UNARY(log) CUPRIC_UNARY(log10)
CUPRIC_UNARY(log1p) CUPRIC_UNARY(log2) CUPRIC_UNARY(logb) CUPRIC_UNARY(nearbyint) CUPRIC_UNARY(rint)
CUPRIC_UNARY(round) CUPRIC_UNARY(sin) CUPRIC_UNARY(sinh) CUPRIC_UNARY(sqrt) CUPRIC_UNARY(tan)
CUPRIC_UNARY(tanh) CUPRIC_UNARY(tgamma) CUPRIC_UNARY(trunc)
CUPRIC_BINARY(atan2) CUPRIC_BINARY(copysign) CUPRIC_BINARY(fdim) CUPRIC_BINARY(fmax) CUPRIC_BINARY(fmin)
CUPRIC_BINARY(fmod) CUPRIC_BINARY(hypot) CUPRIC_BINARY(nextafter) CUPRIC_BINARY(pow) CUPRIC_BINARY(remainder)
#undef CUPRIC_UNARY
#undef CUPRIC_BINARY

namespace std {

using ::abs, ::labs, ::llabs, ::fma, ::fmaf, ::frexp, ::ilogb, ::ldexp, ::llrint, ::llround, ::lrint, ::lround;
using ::modf, ::remquo, ::scalbn, ::isfinite, ::isinf, ::isnan, ::signbit;

template <floating_point T> T hypot(T a, T b, T c) { return hypot(hypot(a, b), c); }
template <floating_point T> constexpr T lerp(T a, T b, T t) { return t == 1 ? b : a + t * (b - a); }

template <class T> struct numeric_limits {};

template <integral T> struct numeric_limits<T> {
  static constexpr bool is_integer = true, is_signed = is_signed_v<T>, has_infinity = false;
  static constexpr int digits = same_as<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr T max() { return static_cast<T>(~0ULL >> (64 - digits)); }
  static constexpr T min() { return static_cast<T>(is_signed ? ~0ULL << (digits & 63) : 0); }
  static constexpr T lowest() { return min(); }
};

template <floating_point T> struct numeric_limits<T> {
  static constexpr bool is_integer = false, is_signed = true, has_infinity = true;
  static constexpr int digits = sizeof(T) == 4 ? 24 : 53;
  static constexpr T max() { return sizeof(T) == 4 ? FLT_MAX : DBL_MAX; }
  static constexpr T min() { return sizeof(T) == 4 ? FLT_MIN : DBL_MIN; }
  static constexpr T epsilon() { return sizeof(T) == 4 ? FLT_EPSILON : DBL_EPSILON; }
  static constexpr T denorm_min() { return min() * epsilon(); }
  static constexpr T lowest() { return -max(); }
  static constexpr T infinity() { return INFINITY; }
  static constexpr T quiet_NaN() { return NAN; }
};

namespace numbers {
#define CUPRIC_NUMBER(name, value)                         \
  template <class T> constexpr T name##_v = T(value);      \
  constexpr double name = value;
CUPRIC_NUMBER(e, M_E) CUPRIC_NUMBER(log2e, M_LOG2E) CUPRIC_NUMBER(log10e, M_LOG10E) CUPRIC_NUMBER(pi, M_PI)
CUPRIC_NUMBER(inv_pi, M_1_PI) CUPRIC_NUMBER(inv_sqrtpi, M_2_SQRTPI / 2) CUPRIC_NUMBER(ln2, M_LN2)
CUPRIC_NUMBER(ln10, M_LN10) CUPRIC_NUMBER(sqrt2, M_SQRT2) CUPRIC_NUMBER(sqrt3, 1.73205080756887729353)
#undef CUPRIC_NUMBER
}  // namespace numbers
     // clang-format on

}  // namespace std
