// CUDA's 16-bit floats and their pairs, for programs that cannot see the toolkit's. They convert as freely as
// those do, so that the same expressions are valid on both devices.
#pragma once

#include <limits>

#include "cupric/half.hpp"

// clang-format off
struct alignas(2) __half_raw { unsigned short x; };
struct alignas(4) __half2_raw { unsigned short x, y; };
struct alignas(2) __nv_bfloat16_raw { unsigned short x; };
struct alignas(4) __nv_bfloat162_raw { unsigned short x, y; };
// clang-format on

namespace cupric::detail::halves {

/// Towards zero, and saturating.
template <class Integer>
Integer truncated(float value) {
  using limits = std::numeric_limits<Integer>;
  if (value != value) return sizeof(Integer) == 8 ? static_cast<Integer>(1ULL << 63) : 0;
  if (value >= static_cast<float>(limits::max())) return limits::max();
  return value <= static_cast<float>(limits::min()) ? limits::min() : static_cast<Integer>(value);
}

template <class Number, class Raw>
class scalar {
 public:
  scalar() = default;
  constexpr scalar(const Raw& raw) : bits_(raw.x) {}
  scalar(float value) : bits_(value == value ? Number(value).bits() : 0x7fff) {}
  scalar(double value) : bits_(value == value ? Number(value).bits() : 0x7fff) {}
  constexpr operator Raw() const { return {bits_}; }
  operator float() const { return Number::from_bits(bits_); }
  constexpr operator bool() const { return (bits_ & 0x7fff) != 0; }

#define CUPRIC_INTEGER(T)                          \
  scalar(T value) : bits_(Number(value).bits()) {} \
  operator T() const { return truncated<T>(Number::from_bits(bits_)); }
  CUPRIC_INTEGER(short)
  CUPRIC_INTEGER(unsigned short)
  CUPRIC_INTEGER(int)
  CUPRIC_INTEGER(unsigned)
  CUPRIC_INTEGER(long)
  CUPRIC_INTEGER(unsigned long)
  CUPRIC_INTEGER(long long)
  CUPRIC_INTEGER(unsigned long long)
#undef CUPRIC_INTEGER
  operator char() const { return truncated<char>(Number::from_bits(bits_)); }
  operator signed char() const { return truncated<signed char>(Number::from_bits(bits_)); }
  operator unsigned char() const { return truncated<unsigned char>(Number::from_bits(bits_)); }

 protected:
  unsigned short bits_;
};

template <class Scalar, class ScalarRaw, class Raw>
struct alignas(4) pair {
  pair() = default;
  constexpr pair(const Scalar& low, const Scalar& high) : x(low), y(high) {}
  constexpr pair(const Raw& raw) : x(ScalarRaw{raw.x}), y(ScalarRaw{raw.y}) {}
  constexpr operator Raw() const { return {static_cast<ScalarRaw>(x).x, static_cast<ScalarRaw>(y).x}; }

  Scalar x, y;
};

}  // namespace cupric::detail::halves

// These are templates so that the types stay trivially copyable.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define CUPRIC_VOLATILE_COPIES(T)         \
  template <class = void>                 \
  T(const volatile T& other) {            \
    bits_ = other.bits_;                  \
  }                                       \
  template <class = void>                 \
  T& operator=(const volatile T& other) { \
    return *this = T(other);              \
  }                                       \
  template <class = void>                 \
  void operator=(T other) volatile {      \
    bits_ = other.bits_;                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Classes and not aliases, because the names of a kernel's types go to NVRTC.
struct __nv_bfloat16;

struct __half : cupric::detail::halves::scalar<cupric::half, __half_raw> {
  using scalar::scalar;
  __half() = default;
  CUPRIC_VOLATILE_COPIES(__half)
  explicit __half(const __nv_bfloat16& value);
};

struct __nv_bfloat16 : cupric::detail::halves::scalar<cupric::bfloat16, __nv_bfloat16_raw> {
  using scalar::scalar;
  __nv_bfloat16() = default;
  CUPRIC_VOLATILE_COPIES(__nv_bfloat16)
  explicit __nv_bfloat16(const __half& value) : scalar(static_cast<float>(value)) {}
};

#undef CUPRIC_VOLATILE_COPIES

inline __half::__half(const __nv_bfloat16& value) : scalar(static_cast<float>(value)) {}

struct __half2 : cupric::detail::halves::pair<__half, __half_raw, __half2_raw> {
  using pair::pair;
};

struct __nv_bfloat162 : cupric::detail::halves::pair<__nv_bfloat16, __nv_bfloat16_raw, __nv_bfloat162_raw> {
  using pair::pair;
};

#define __CUDA_FP16_TYPES_EXIST__
#define __CUDA_BF16_TYPES_EXIST__

#ifndef CUDA_NO_HALF
using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;
#endif
#ifndef CUDA_NO_BFLOAT16
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
#endif

#include "cupric/detail/half_constants.hpp"
