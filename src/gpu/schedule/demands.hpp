// What a step asks of a GPU thread, from which each kind of schedule starts.
#pragma once

#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

using kernels::usual_block_size;
using kernels::warp_size;

inline constexpr int widest_access = 16;
/// The cost of all the copies of an element's code in a kernel, past which compiling drags for no gain.
inline constexpr int code_budget = 1600;

/// What one element takes.
struct demands {
  int cost = 1;
  int widest_element = 1;
  int loads = 0;
  int loaded_bytes = 0;
  /// An upper bound on the size of a pass's running totals.
  int total_bytes = 0;
  bool gathers = false;
};

demands demands_of(const step& work);

int power_of_two_within(std::int64_t wanted, int least, int most);

/// The pack that the widest elements and the code budget allow.
int affordable_width(const demands& needs, int limit = widest_access);
bool starts_a_pack(const step_operand& operand, int width);

/// The most elements along an axis that a thread can move with one instruction, up to `limit`, or else 1.
/// Only an axis that stands alone may end in part of a pack.
int pack_width(const step& work, const demands& needs, int axis, int limit = widest_access);

/// Enough packs for a thread to have `bytes` of loads in flight, as far as the code budget allows.
int unroll_for(const demands& needs, int width, int bytes, int most);

/// A power of two up to a warp, or whole warps.
int lanes_for(std::int64_t wanted, int most);

// In scan_schedule.cpp.
void schedule_scan(const step& work, const demands& needs, schedule& plan);
void schedule_sink(const step& work, const demands& needs, schedule& plan);

}  // namespace cupric::detail::gpu
