// The intrinsics and operators of a 16-bit float and its pair, as a macro that cuda_fp16.h and cuda_bf16.h
// each expand. They serve the toolkit's types as well as ours. Each is a template, so that a function which
// the toolkit or the program has already wins.
#pragma once

#include <concepts>
#include <utility>

#include "cupric/detail/cpu_language/atomics.hpp"
#include "cupric/detail/cpu_language/math.hpp"
#include "cupric/detail/cpu_language/threads.hpp"
#include "cupric/half.hpp"

namespace cupric::detail::halves {

enum class rounding { rn, rz, ru, rd };

/// `T` is CUDA's type for the format of `Number`.
template <class T, class Number>
struct format {
  static unsigned short bits(const T& a) { return bit_cast<unsigned short>(a); }
  static T from_bits(unsigned bits) { return bit_cast<T>(static_cast<unsigned short>(bits)); }
  static float wide(const T& a) { return Number::from_bits(bits(a)); }
  static T nan() { return from_bits(0x7fff); }

  [[gnu::noinline]] static T narrow(double value, rounding mode = rounding::rn) {
    if (value != value) return nan();
    const Number nearest(value);
    const bool is_negative = std::signbit(value);
    const bool goes_outwards = mode == (is_negative ? rounding::rd : rounding::ru);
    const double excess = std::fabs(float{nearest}) - std::fabs(value);
    if (mode == rounding::rn) return from_bits(nearest.bits());
    return from_bits(nearest.bits() + (goes_outwards && excess < 0) - (!goes_outwards && excess > 0));
  }

  /// The product is exact. What the sum loses is marked in its last bit, so that it is rounded only once.
  static T fma(const T& a, const T& b, const T& c) {
    const double product = double{wide(a)} * wide(b), addend = wide(c), sum = product + addend;
    const double from_addend = sum - product, lost = (product - (sum - from_addend)) + (addend - from_addend);
    const bool is_marked = bit_cast<unsigned long long>(sum) % 2 != 0;
    if (!std::isfinite(sum) || lost == 0 || is_marked) return narrow(sum);
    return narrow(std::nextafter(sum, std::copysign(HUGE_VAL, lost)));
  }

  static T rectified(const T& a) { return wide(a) <= 0 ? from_bits(0) : a; }
  static T saturated(const T& a) { return wide(a) > 1 ? narrow(1) : wide(a) > 0 ? a : from_bits(0); }

  /// A NaN loses, and -0 is less than +0.
  static T extreme(const T& a, const T& b, bool greatest) {
    const float x = wide(a), y = wide(b);
    if (x != x) return y != y ? nan() : b;
    if (x == y) return std::signbit(x) == greatest ? b : a;
    return (greatest ? y > x : y < x) ? b : a;
  }
};

}  // namespace cupric::detail::halves

// Static, because the toolkit's pairs and ours are passed differently, and one program may have both.
#define CUPRIC_HALF_FUNCTION \
  template <class = void>    \
  static

#define CUPRIC_HALF_UNARY(T, T2, name, pair_name, ...)     \
  CUPRIC_HALF_FUNCTION T name(T a) { return __VA_ARGS__; } \
  CUPRIC_HALF_FUNCTION T2 pair_name(T2 a) { return {name(a.x), name(a.y)}; }
#define CUPRIC_HALF_BINARY(T, T2, name, pair_name, ...)         \
  CUPRIC_HALF_FUNCTION T name(T a, T b) { return __VA_ARGS__; } \
  CUPRIC_HALF_FUNCTION T2 pair_name(T2 a, T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define CUPRIC_HALF_TERNARY(T, T2, name, pair_name, ...)             \
  CUPRIC_HALF_FUNCTION T name(T a, T b, T c) { return __VA_ARGS__; } \
  CUPRIC_HALF_FUNCTION T2 pair_name(T2 a, T2 b, T2 c) { return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)}; }

#define CUPRIC_HALF_MATH(T, T2, F, name, formula) \
  CUPRIC_HALF_UNARY(T, T2, h##name, h2##name, F::narrow(formula(double{F::wide(a)})))

#define CUPRIC_HALF_ARITHMETIC(T, T2, F, name, op)                                            \
  CUPRIC_HALF_BINARY(T, T2, __h##name, __h##name##2, F::narrow(F::wide(a) op F::wide(b)))     \
  CUPRIC_HALF_BINARY(T, T2, __h##name##_rn, __h##name##2_rn, __h##name(a, b))                 \
  CUPRIC_HALF_BINARY(T, T2, __h##name##_sat, __h##name##2_sat, F::saturated(__h##name(a, b))) \
  CUPRIC_HALF_OPERATOR(T, op, __h##name)                                                      \
  CUPRIC_HALF_OPERATOR(T2, op, __h##name##2)
#define CUPRIC_HALF_OPERATOR(T, op, function)                                           \
  CUPRIC_HALF_FUNCTION T operator op(const T& a, const T& b) { return function(a, b); } \
  CUPRIC_HALF_FUNCTION T& operator op##=(T& a, const T& b) { return a = function(a, b); }
#define CUPRIC_HALF_STEPS(T, one, negate)                                            \
  CUPRIC_HALF_FUNCTION T operator+(const T& a) { return a; }                         \
  CUPRIC_HALF_FUNCTION T operator-(const T& a) { return negate(a); }                 \
  CUPRIC_HALF_FUNCTION T& operator++(T& a) { return a += one; }                      \
  CUPRIC_HALF_FUNCTION T& operator--(T& a) { return a -= one; }                      \
  CUPRIC_HALF_FUNCTION T operator++(T& a, int) { return std::exchange(a, a + one); } \
  CUPRIC_HALF_FUNCTION T operator--(T& a, int) { return std::exchange(a, a - one); }

#define CUPRIC_HALF_TEST(T, T2, F, name, ...)                                                                \
  CUPRIC_HALF_FUNCTION bool __h##name(T a, T b) {                                                            \
    const float x = F::wide(a), y = F::wide(b);                                                              \
    return __VA_ARGS__;                                                                                      \
  }                                                                                                          \
  CUPRIC_HALF_FUNCTION bool __hb##name##2(T2 a, T2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  CUPRIC_HALF_FUNCTION T2 __h##name##2(T2 a, T2 b) {                                                         \
    return {F::narrow(__h##name(a.x, b.x)), F::narrow(__h##name(a.y, b.y))};                                 \
  }                                                                                                          \
  CUPRIC_HALF_FUNCTION unsigned __h##name##2_mask(T2 a, T2 b) {                                              \
    return (__h##name(a.x, b.x) ? 0xffffU : 0) | (__h##name(a.y, b.y) ? 0xffff0000U : 0);                    \
  }
// The forms that end in `u` are true for a NaN. Of the operators, only != is.
#define CUPRIC_HALF_COMPARISON(T, T2, F, name, op, test)                                    \
  CUPRIC_HALF_TEST(T, T2, F, name, !std::isunordered(x, y) && x op y)                       \
  CUPRIC_HALF_TEST(T, T2, F, name##u, std::isunordered(x, y) || x op y)                     \
  CUPRIC_HALF_FUNCTION bool operator op(const T& a, const T& b) { return __h##test(a, b); } \
  CUPRIC_HALF_FUNCTION bool operator op(const T2& a, const T2& b) { return __hb##test##2(a, b); }

#define CUPRIC_HALF_INTEGER(T, F, word, Integer, name, mode, to_whole)                          \
  CUPRIC_HALF_FUNCTION Integer __##word##2##name##_##mode(T a) {                                \
    return cupric::detail::cpu::saturated<Integer>(to_whole(F::wide(a)));                       \
  }                                                                                             \
  CUPRIC_HALF_FUNCTION T __##name##2##word##_##mode(Integer a) {                                \
    return F::narrow(cupric::detail::to_odd_double(a), cupric::detail::halves::rounding::mode); \
  }
#define CUPRIC_HALF_ROUNDING(T, F, word, mode, to_whole)                  \
  CUPRIC_HALF_FUNCTION T __float2##word##_##mode(float a) {               \
    return F::narrow(a, cupric::detail::halves::rounding::mode);          \
  }                                                                       \
  CUPRIC_HALF_INTEGER(T, F, word, short, short, mode, to_whole)           \
  CUPRIC_HALF_INTEGER(T, F, word, unsigned short, ushort, mode, to_whole) \
  CUPRIC_HALF_INTEGER(T, F, word, int, int, mode, to_whole)               \
  CUPRIC_HALF_INTEGER(T, F, word, unsigned, uint, mode, to_whole)         \
  CUPRIC_HALF_INTEGER(T, F, word, long long, ll, mode, to_whole)          \
  CUPRIC_HALF_INTEGER(T, F, word, unsigned long long, ull, mode, to_whole)

#define CUPRIC_HALF_SHUFFLE(T, T2, F, name, Source)                                               \
  CUPRIC_HALF_FUNCTION T name(unsigned mask, T a, Source source, int width = 32) {                \
    return F::from_bits(name(mask, unsigned{F::bits(a)}, source, width));                         \
  }                                                                                               \
  CUPRIC_HALF_FUNCTION T2 name(unsigned mask, T2 a, Source source, int width = 32) {              \
    const unsigned both = name(mask, unsigned{F::bits(a.y)} << 16 | F::bits(a.x), source, width); \
    return {F::from_bits(both), F::from_bits(both >> 16)};                                        \
  }

// CUDA's `min` and `max` are overloads, which convert an argument. Ours are templates, which do not.
#define CUPRIC_HALF_BESIDE_FLOAT(T, F, name)          \
  template <std::same_as<float> A, std::same_as<T> B> \
  float name(A a, B b) {                              \
    return f##name##f(a, F::wide(b));                 \
  }                                                   \
  template <std::same_as<T> A, std::same_as<float> B> \
  float name(A a, B b) {                              \
    return name(b, a);                                \
  }

// `F` is the `format`, and `word` is how the names of conversions spell the type.
// clang-format off
#define CUPRIC_HALF_FUNCTIONS(T, T2, F, word) \
  CUPRIC_HALF_FUNCTION T __float2##word(float a) { return F::narrow(a); } \
  CUPRIC_HALF_FUNCTION T __double2##word(double a) { return F::narrow(a); } \
  CUPRIC_HALF_FUNCTION float __##word##2float(T a) { return F::wide(a); } \
  CUPRIC_HALF_FUNCTION signed char __##word##2char_rz(T a) { return cupric::detail::cpu::saturated<signed char>(truncf(F::wide(a))); } \
  CUPRIC_HALF_FUNCTION unsigned char __##word##2uchar_rz(T a) { return cupric::detail::cpu::saturated<unsigned char>(truncf(F::wide(a))); } \
  CUPRIC_HALF_ROUNDING(T, F, word, rn, rintf) \
  CUPRIC_HALF_ROUNDING(T, F, word, rz, truncf) \
  CUPRIC_HALF_ROUNDING(T, F, word, ru, ceilf) \
  CUPRIC_HALF_ROUNDING(T, F, word, rd, floorf) \
  CUPRIC_HALF_FUNCTION short __##word##_as_short(T a) { return static_cast<short>(F::bits(a)); } \
  CUPRIC_HALF_FUNCTION unsigned short __##word##_as_ushort(T a) { return F::bits(a); } \
  CUPRIC_HALF_FUNCTION T __short_as_##word(short a) { return F::from_bits(a); } \
  CUPRIC_HALF_FUNCTION T __ushort_as_##word(unsigned short a) { return F::from_bits(a); } \
  \
  CUPRIC_HALF_FUNCTION T2 make_##word##2(T low, T high) { return {low, high}; } \
  CUPRIC_HALF_FUNCTION T2 __halves2##word##2(T low, T high) { return {low, high}; } \
  CUPRIC_HALF_FUNCTION T2 __##word##2##word##2(T a) { return {a, a}; } \
  CUPRIC_HALF_FUNCTION T2 __float2##word##2_rn(float a) { return {F::narrow(a), F::narrow(a)}; } \
  CUPRIC_HALF_FUNCTION T2 __floats2##word##2_rn(float low, float high) { return {F::narrow(low), F::narrow(high)}; } \
  CUPRIC_HALF_FUNCTION T2 __float22##word##2_rn(float2 a) { return {F::narrow(a.x), F::narrow(a.y)}; } \
  CUPRIC_HALF_FUNCTION float2 __##word##22float2(T2 a) { return {F::wide(a.x), F::wide(a.y)}; } \
  CUPRIC_HALF_FUNCTION float __low2float(T2 a) { return F::wide(a.x); } \
  CUPRIC_HALF_FUNCTION float __high2float(T2 a) { return F::wide(a.y); } \
  CUPRIC_HALF_FUNCTION T __low2##word(T2 a) { return a.x; } \
  CUPRIC_HALF_FUNCTION T __high2##word(T2 a) { return a.y; } \
  CUPRIC_HALF_FUNCTION T2 __low2##word##2(T2 a) { return {a.x, a.x}; } \
  CUPRIC_HALF_FUNCTION T2 __high2##word##2(T2 a) { return {a.y, a.y}; } \
  CUPRIC_HALF_FUNCTION T2 __lows2##word##2(T2 a, T2 b) { return {a.x, b.x}; } \
  CUPRIC_HALF_FUNCTION T2 __highs2##word##2(T2 a, T2 b) { return {a.y, b.y}; } \
  CUPRIC_HALF_FUNCTION T2 __lowhigh2highlow(T2 a) { return {a.y, a.x}; } \
  \
  CUPRIC_HALF_FUNCTION bool __hisnan(T a) { return std::isnan(F::wide(a)); } \
  CUPRIC_HALF_FUNCTION T2 __hisnan2(T2 a) { return {F::narrow(__hisnan(a.x)), F::narrow(__hisnan(a.y))}; } \
  CUPRIC_HALF_FUNCTION int __hisinf(T a) { return (F::wide(a) == HUGE_VALF) - (F::wide(a) == -HUGE_VALF); } \
  CUPRIC_HALF_COMPARISON(T, T2, F, eq, ==, eq) \
  CUPRIC_HALF_COMPARISON(T, T2, F, ne, !=, neu) \
  CUPRIC_HALF_COMPARISON(T, T2, F, lt, <, lt) \
  CUPRIC_HALF_COMPARISON(T, T2, F, le, <=, le) \
  CUPRIC_HALF_COMPARISON(T, T2, F, gt, >, gt) \
  CUPRIC_HALF_COMPARISON(T, T2, F, ge, >=, ge) \
  \
  CUPRIC_HALF_ARITHMETIC(T, T2, F, add, +) \
  CUPRIC_HALF_ARITHMETIC(T, T2, F, sub, -) \
  CUPRIC_HALF_ARITHMETIC(T, T2, F, mul, *) \
  CUPRIC_HALF_BINARY(T, T2, __hdiv, __h2div, F::narrow(F::wide(a) / F::wide(b))) \
  CUPRIC_HALF_OPERATOR(T, /, __hdiv) \
  CUPRIC_HALF_OPERATOR(T2, /, __h2div) \
  CUPRIC_HALF_UNARY(T, T2, __hneg, __hneg2, F::narrow(-F::wide(a))) \
  CUPRIC_HALF_UNARY(T, T2, __habs, __habs2, F::narrow(fabsf(F::wide(a)))) \
  CUPRIC_HALF_STEPS(T, F::narrow(1), __hneg) \
  CUPRIC_HALF_STEPS(T2, __float2##word##2_rn(1), __hneg2) \
  CUPRIC_HALF_BINARY(T, T2, __hmax, __hmax2, F::extreme(a, b, true)) \
  CUPRIC_HALF_BINARY(T, T2, __hmin, __hmin2, F::extreme(a, b, false)) \
  CUPRIC_HALF_BINARY(T, T2, __hmax_nan, __hmax2_nan, __hisnan(a) || __hisnan(b) ? F::nan() : __hmax(a, b)) \
  CUPRIC_HALF_BINARY(T, T2, __hmin_nan, __hmin2_nan, __hisnan(a) || __hisnan(b) ? F::nan() : __hmin(a, b)) \
  CUPRIC_HALF_BESIDE_FLOAT(T, F, max) \
  CUPRIC_HALF_BESIDE_FLOAT(T, F, min) \
  CUPRIC_HALF_TERNARY(T, T2, __hfma, __hfma2, F::fma(a, b, c)) \
  CUPRIC_HALF_TERNARY(T, T2, __hfma_sat, __hfma2_sat, F::saturated(F::fma(a, b, c))) \
  CUPRIC_HALF_TERNARY(T, T2, __hfma_relu, __hfma2_relu, F::rectified(F::fma(a, b, c))) \
  CUPRIC_HALF_FUNCTION T2 __hcmadd(T2 a, T2 b, T2 c) { \
    return {F::fma(__hneg(a.y), b.y, F::fma(a.x, b.x, c.x)), F::fma(a.y, b.x, F::fma(a.x, b.y, c.y))}; \
  } \
  \
  CUPRIC_HALF_MATH(T, T2, F, trunc, trunc) \
  CUPRIC_HALF_MATH(T, T2, F, ceil, ceil) \
  CUPRIC_HALF_MATH(T, T2, F, floor, floor) \
  CUPRIC_HALF_MATH(T, T2, F, rint, rint) \
  CUPRIC_HALF_MATH(T, T2, F, sqrt, sqrt) \
  CUPRIC_HALF_MATH(T, T2, F, rsqrt, 1 / sqrt) \
  CUPRIC_HALF_MATH(T, T2, F, rcp, 1 /) \
  CUPRIC_HALF_MATH(T, T2, F, log, log) \
  CUPRIC_HALF_MATH(T, T2, F, log2, log2) \
  CUPRIC_HALF_MATH(T, T2, F, log10, log10) \
  CUPRIC_HALF_MATH(T, T2, F, exp, exp) \
  CUPRIC_HALF_MATH(T, T2, F, exp2, exp2) \
  CUPRIC_HALF_MATH(T, T2, F, exp10, exp10) \
  CUPRIC_HALF_MATH(T, T2, F, sin, sin) \
  CUPRIC_HALF_MATH(T, T2, F, cos, cos) \
  CUPRIC_HALF_MATH(T, T2, F, tanh, tanh) \
  CUPRIC_HALF_MATH(T, T2, F, tanh_approx, tanh) \
  \
  CUPRIC_HALF_SHUFFLE(T, T2, F, __shfl_sync, int) \
  CUPRIC_HALF_SHUFFLE(T, T2, F, __shfl_up_sync, unsigned) \
  CUPRIC_HALF_SHUFFLE(T, T2, F, __shfl_down_sync, unsigned) \
  CUPRIC_HALF_SHUFFLE(T, T2, F, __shfl_xor_sync, int) \
  CUPRIC_HALF_FUNCTION T atomicAdd(T* address, T value) { \
    return F::from_bits(cupric::detail::cpu::update_atomically( \
        reinterpret_cast<unsigned short*>(address), \
        [&](unsigned short old) { return F::bits(__hadd(F::from_bits(old), value)); })); \
  } \
  CUPRIC_HALF_FUNCTION T2 atomicAdd(T2* address, T2 value) { \
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)}; \
  }
// clang-format on
