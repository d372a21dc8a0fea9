// The schedule of a step whose rows go to teams of blocks, as device/kernels/reduce/teams.cuh describes.
#pragma once

#include "gpu/schedule/demands.hpp"
#include "gpu/schedule/schedule.hpp"

namespace cupric::detail::gpu {

/// For `reduce_rows`, once its width and unrolling are chosen.
void schedule_teams(const step& work, const demands& needs, schedule& plan);

/// Makes it cooperative. A row has so many `parts`, of which a block should take `parts_each`.
void allow_teams(const step& work, const demands& needs, std::int64_t parts, std::int64_t parts_each,
                 schedule& plan);

/// Lays a cooperative kernel's blocks out as teams, no more than the device runs at once.
void form_teams(schedule& plan, std::int64_t resident_blocks);

}  // namespace cupric::detail::gpu
