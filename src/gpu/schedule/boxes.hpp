// Chooses the box in which a staged step moves the fewest bytes for each element.
#pragma once

#include <optional>

#include "gpu/schedule/rooms.hpp"

namespace cupric::detail::gpu {

/// Six blocks with this much fit a multiprocessor of an H100, and one fits any card.
inline constexpr int usual_box_bytes = 37 << 10;

struct box_choice {
  box_shape box;
  /// Those that are worth their place.
  std::vector<room> rooms;
  /// Whether the boxes overlap for the sake of stores that have no room.
  bool skews = false;
};

/// Grows the `least` box. Nothing if that leaves it too small to pay.
std::optional<box_choice> choose_box(const step& work, const std::vector<room>& rooms, const box_shape& least,
                                     int shared_limit);

/// For several passes: a whole row if there are many and one fits, and otherwise a block's part of one.
std::optional<box_choice> choose_box_for_long_rows(const step& work, const std::vector<room>& rooms,
                                                   box_shape least, int shared_limit, int multiprocessors);

}  // namespace cupric::detail::gpu
