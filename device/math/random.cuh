#pragma once

#include "cupric/random/philox.hpp"
#include "device/math/traits.cuh"

namespace cupric::detail::math {

/// The `Bits` bits of a 128-bit Philox block that belong to `element`.
template <int Bits>
CUPRIC_INLINE unsigned long long part_of(const philox_block& block, unsigned long long element) {
  const bool upper = (element & (64 / Bits)) != 0;
  const unsigned low = upper ? block.words[2] : block.words[0],
                 high = upper ? block.words[3] : block.words[1];
  if constexpr (Bits == 32) return (element & 1) != 0 ? high : low;
  return low | static_cast<unsigned long long>(high) << 32;
}

/// Neighbouring elements share the first block of a stream, which a GPU thread then computes only once.
template <int Bits, class T>
CUPRIC_INLINE T philox_part(T element, T first_stream, T seed) {
  return part_of<Bits>(philox_at(first_stream + element / (128 / Bits), 0, seed), element);
}

/// The Taylor series of sin(2 pi x) / x in x squared, from the term for x^`Power` on.
template <int Power, class T>
CUPRIC_INLINE T sine_series(T squared) {
  constexpr double turn = 4 * half_pi<double>;
  constexpr auto coefficient = T([] {
    double term = turn;
    for (int power = 3; power <= Power; power += 2) term *= -turn * turn / (power * (power - 1));
    return term;
  }());
  if constexpr (Power == (sizeof(T) == 4 ? 13 : 21)) {
    return coefficient;
  } else {
    return coefficient + squared * sine_series<Power + 2>(squared);
  }
}

/// cos(2 pi turns), for -1/2 to 1 turn. Unlike radians, turns need no branching range reduction.
template <class T>
CUPRIC_INLINE T cosine_of_turns(T turns) {
  const T sine_turns = fabs(fabs(turns) - T(0.5)) - T(0.25);
  return sine_turns * sine_series<1>(sine_turns * sine_turns);
}

}  // namespace cupric::detail::math
