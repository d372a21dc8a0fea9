// Rolls and pads. A tile falls into a few rectangles, over each of which the memory is strided as a slice is.
#pragma once

#include "cpu/interpreter/tile.hpp"

namespace cupric::detail::cpu {

/// Gives the values of a `shift` instruction: in `out`, or where they already lie in order.
const std::byte* load_shifted(const step& work, const instruction& value, const tile& area, std::byte* out,
                              const void* fill);

void store_shifted(const step& work, const instruction& value, const tile& area, const void* values);

}  // namespace cupric::detail::cpu
