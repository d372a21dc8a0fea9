#pragma once

#include "cupric/random/philox.hpp"

namespace cupric::detail::math {

/// One of the equal parts of a block.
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

}  // namespace cupric::detail::math
