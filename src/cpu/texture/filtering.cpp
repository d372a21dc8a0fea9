#include "cpu/texture/filtering.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/element_types.hpp"

namespace cupric::detail::cpu {
namespace {

int rounded_256ths(int product) { return (product + 128) >> 8; }

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}
/// Of its leading bit.
int leading_exponent(double value) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023;
}
double truncated_to(double value, int exponent) {
  return static_cast<double>(static_cast<std::int64_t>(value * power_of_two(-exponent))) *
         power_of_two(exponent);
}

}  // namespace

filter_taps::filter_taps(const std::array<int, 3>& fractions) {
  const auto [x, y, z] = fractions;
  moving_axes = (x != 0) | (y != 0) << 1 | (z != 0) << 2;
  // Each plane's share is split along x, and each of those parts along y.
  for (const int first : {0, 4}) {
    const int share = first == 0 ? 256 - z : z, right = rounded_256ths(share * x), left = share - right;
    weights[first] = rounded_256ths(left * (256 - y)), weights[first + 2] = left - weights[first];
    weights[first + 3] = rounded_256ths(right * y), weights[first + 1] = right - weights[first + 3];
  }
}

float filter_floats(const filter_taps& taps, const std::array<float, 8>& values, dtype channel) {
  constexpr int guard_bits = 4;
  const bool is_half = channel == dtype::float16;
  const int fraction_bits = is_half ? 10 : 23, least_exponent = is_half ? -14 : -126;
  const auto flushed = [](double value) {
    return std::abs(value) < std::numeric_limits<float>::min() ? std::copysign(0.0, value) : value;
  };
  double total = 0;
  float non_finite = 0;
  bool are_all_negative = true;
  // Each plane's four values are aligned to the largest, and lose the bits that fall off.
  for (int first = 0; first < 8 && taps.is_used(first); first += 4) {
    int exponent = least_exponent;
    for (int tap = first; tap < first + 4; ++tap) {
      if (!taps.is_used(tap)) continue;
      are_all_negative &= std::signbit(values[tap]);
      if (!std::isfinite(values[tap])) non_finite += values[tap];
      if (taps.weights[tap] > 0) exponent = std::max(exponent, leading_exponent(values[tap]));
    }
    if (non_finite != 0) continue;
    for (int tap = first; tap < first + 4; ++tap) {
      if (taps.weights[tap] > 0)
        total += taps.weights[tap] *
                 truncated_to(flushed(values[tap]), exponent - fraction_bits - guard_bits) / 256;
    }
  }
  if (non_finite != 0) return non_finite;
  if (total == 0) return are_all_negative ? -0.0f : 0.0f;
  // To the channel's own precision, with ties away from zero.
  const int last_bit = std::max(leading_exponent(total), is_half ? least_exponent : -200) - fraction_bits;
  const double size = truncated_to(std::abs(total) + power_of_two(last_bit - 1), last_bit);
  return static_cast<float>(flushed(std::copysign(size, total)));
}

float filter_integers(const filter_taps& taps, const std::array<int, 8>& values, dtype channel) {
  int total = 0;
  for (int tap = 0; tap < 8; ++tap) total += taps.weights[tap] * values[tap];
  // The result has 16 bits, whatever the texels have.
  switch (channel) {
    case dtype::uint8: return normalized_value(rounded_256ths(total * 257), dtype::uint16);
    case dtype::int8: return normalized_value(total + (((total >> 4) * 257 + 1024) >> 11), dtype::int16);
    default: return normalized_value(rounded_256ths(total), channel);
  }
}

float normalized_value(int value, dtype channel) {
  return std::max(static_cast<float>(value) / static_cast<float>((1 << significant_bits(channel)) - 1),
                  -1.0f);
}

}  // namespace cupric::detail::cpu
