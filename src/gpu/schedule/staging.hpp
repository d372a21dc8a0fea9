// The schedule of a step that goes through shared memory, as device/kernels/map/staged.cuh describes.
#pragma once

#include <optional>

#include "gpu/schedule/demands.hpp"
#include "gpu/schedule/rooms.hpp"

namespace cupric::detail::gpu {

struct staging {
  box_shape box;
  /// One for each of the step's. Those with no room have no pitch.
  std::vector<kernels::staged_operand> operands;
  int spread = 1;
};

/// Nothing if no box suits the step. If it `may_cooperate`, several blocks may hold one row.
std::optional<schedule> schedule_staged(const step& work, const demands& needs, card_limits card,
                                        bool may_cooperate);

/// How a block's threads share a box.
struct lane_choice {
  int lanes = 0, slots = 0;
  bool lanes_adjacent = false;
  int spread = 1;
  /// Roughly the instructions that a thread issues for the box.
  double cost = 0;
};

/// Whether each thread takes whole rows with no loop, which in several passes would cost more than the
/// elements.
bool unrolls_rows(const step& work, const demands& needs, const lane_choice& choice);

/// The cheapest way for about so many threads. Unless the box is `resident`, a slot takes only `rows_each`
/// lines.
lane_choice choose_lanes(const step& work, const demands& needs, const staging& staged, const variant& form,
                         int threads);

}  // namespace cupric::detail::gpu
