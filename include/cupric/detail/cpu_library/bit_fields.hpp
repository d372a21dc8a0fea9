// The functions of <cuda/bit>, for programs that cannot see the toolkit's. They take unsigned integers.
#pragma once

#include <cstdint>
#include <limits>

namespace cuda {

template <class T = ::std::uint32_t>
constexpr T bitmask(int start, int width) {
  if (width == 0) return 0;
  return static_cast<T>(::std::numeric_limits<T>::max() >> (::std::numeric_limits<T>::digits - width)
                                                               << start);
}

template <class T>
constexpr T bitfield_extract(T value, int start, int width) {
  return width == 0 ? 0 : static_cast<T>((value & bitmask<T>(start, width)) >> start);
}

template <class T>
constexpr T bitfield_insert(T target, T source, int start, int width) {
  const T mask = bitmask<T>(start, width);
  return width == 0 ? target : static_cast<T>((target & ~mask) | (source << start & mask));
}

template <class T>
constexpr T bit_reverse(T value) {
  T reversed = 0;
  for (int bit = 0; bit < ::std::numeric_limits<T>::digits; ++bit)
    reversed = static_cast<T>(reversed << 1 | (value >> bit & 1));
  return reversed;
}

}  // namespace cuda
