// The arithmetic of a GPU's linear filter. CUDA documents only that fractions have 8 bits; the rest was
// fitted to what a Hopper card returns.
#pragma once

#include <array>
#include <cstdint>

#include "cupric/detail/dtype.hpp"

namespace cupric::detail::cpu {

/// The texels around a position, with x as the lowest bit of their number.
struct filter_taps {
  /// `fractions` are in 256ths, along x, y and z.
  explicit filter_taps(const std::array<int, 3>& fractions);

  /// A tap is unused if it lies past a fraction of 0. One whose weight only rounds to 0 still passes on a
  /// NaN.
  bool is_used(int tap) const { return (tap & ~moving_axes) == 0; }

  int moving_axes = 0;
  /// They add up to 256.
  std::array<int, 8> weights{};
};

/// The values are floats, or halves widened to floats.
float filter_floats(const filter_taps& taps, const std::array<float, 8>& values, dtype channel);
/// Gives a normalised value.
float filter_integers(const filter_taps& taps, const std::array<int, 8>& values, dtype channel);
float normalized_value(int value, dtype channel);

}  // namespace cupric::detail::cpu
