// Replaces the common part of <algorithm>, <array>, <bit> and <utility>. NVRTC has move and forward.
#pragma once

#include "cupric/detail/portable.hpp"
#include "device/language/standard_tuple.cuh"

namespace std {

// clang-format off
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& x, const T& low, const T& high) { return x < low ? low : high < x ? high : x; }
using cupric::detail::bit_cast;

template <class T> constexpr void swap(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}

template <class T, size_t Count> struct array {
  using value_type = T;
  T __elements[Count];

  constexpr size_t size() const { return Count; }
  constexpr T& operator[](size_t at) { return __elements[at]; }
  constexpr T& front() { return __elements[0]; }
  constexpr T& back() { return __elements[Count - 1]; }
  constexpr T* data() { return __elements; }
  constexpr T* begin() { return __elements; }
  constexpr T* end() { return __elements + Count; }
  constexpr const T& operator[](size_t at) const { return __elements[at]; }
  constexpr const T& front() const { return __elements[0]; }
  constexpr const T& back() const { return __elements[Count - 1]; }
  constexpr const T* data() const { return __elements; }
  constexpr const T* begin() const { return __elements; }
  constexpr const T* end() const { return __elements + Count; }
  constexpr void fill(const T& value) { for (T& element : __elements) element = value; }
};
// clang-format on

}  // namespace std
