// Temporal blocking: how many queued steps of a stencil loop take one pass over memory, and what its threads
// keep in registers. It is a pure function of the queue. device/kernels/merge/stencil.cuh describes the
// kernel. A run of element-wise steps is the case with no halo.
#pragma once

#include "gpu/merge/grid_steps.hpp"
#include "jit/compile/nvrtc.hpp"

namespace cupric::detail::gpu {

/// A storage's elements at some point of the pass: as they were loaded, or after a step has written its box.
struct grid_version {
  int storage;
  /// The step and its operand that write it, or -1.
  int step = -1, slot = -1;
  /// What it is outside that step's box, or -1 if nothing looks there.
  int previous = -1;
  /// The points that a tile needs of it, for each one that the tile stores. Empty if it is not needed.
  box reach = {};
  /// At turn z of the loop, a thread computes plane z - `lag`, and has `depth` planes up to that one.
  int lag = 0, depth = 1;

  bool is_needed() const { return reach.volume() > 0; }
  bool is_loaded() const { return step < 0; }
};

/// What a pass does with one storage.
struct storage_traffic {
  /// Versions, or -1.
  int loaded = -1, stored = -1;
  /// Around all its accesses, and all its writes.
  box touched = {}, written = {};
  /// What the pass writes before it reads it, and so does not load. And what a later step does, which the
  /// pass need not store.
  box overwritten = {}, dead = {};
  /// Other tiles load what a tile stores, so its border goes through scratch memory.
  bool needs_scratch = false;
  bool is_aligned = false;
};

struct stencil_plan {
  /// The threads of a block, and of one tile.
  int block_size() const { return grid.rank == 3 ? lanes * rows : 128; }
  int tiles_per_block() const { return block_size() / (lanes * rows); }
  /// The points that a tile stores along axes 1 and 2.
  int owned(int axis) const { return (axis == 2 ? lanes * width : rows) - halo.extent(axis) + 1; }
  /// The buffers of shared memory that each loaded version goes through, and those for all.
  int ring_size() const { return grid.rank == 1 ? 1 : tuning::stencil.ring_size; }
  int buffers() const;
  int shared_bytes() const { return buffers() * block_size() * 16; }
  /// Element-wise steps have none.
  bool has_halo() const { return halo.volume() > 1; }
  bool needs_scratch() const;
  /// The age of the plane that a step reads of an operand that is on the grid.
  int age_of(int step, int slot) const;

  /// Only the steps of this pass.
  grid_steps grid;
  std::vector<grid_version> versions = {};
  std::vector<storage_traffic> traffic = {};
  /// For each operand of each step: the version that it reads or writes, or -1.
  std::vector<std::vector<int>> operands = {};
  /// For each step, or nothing if its results are never read.
  std::vector<std::optional<int>> lags = {};
  /// The versions and ages that threads in other rows read.
  std::vector<std::pair<int, int>> exchanged = {};
  int width = 1, lanes = 1, rows = 1;
  /// Around all versions' reach, in whole packs. And around all that is stored.
  box halo = {}, domain = {};
};

// Quick first tests, since a sweep over a matrix has new steps at every turn.

bool reads_beside_its_result(const queued_step& step);
bool may_read_neighbours(std::span<const queued_step> queued);
/// Whether an operand starts where an earlier step's result does.
bool may_pass_results_on(std::span<const queued_step> queued);

/// For the best number of steps from the first, or nothing if they are as fast one at a time. All are maps
/// with storage extents, and shift nothing.
std::optional<stencil_plan> plan_stencil(std::span<const queued_step> queued, int max_shared_bytes);

// In stencil_source.cpp.

/// It has no sizes, so it serves other grids too.
jit::program stencil_program(const stencil_plan& plan);

struct stencil_launch {
  stencil_launch(const stencil_plan& plan, std::int64_t resident_blocks);

  /// `scratch` has `scratch_bytes`.
  std::vector<std::byte> arguments(const stencil_plan& plan, std::span<const queued_step> queued,
                                   std::byte* scratch, bool copies_borders) const;

  launch_shape shape;
  int planes = 1;
  std::size_t scratch_bytes = 0;
  std::vector<std::size_t> scratch_offsets;
};

}  // namespace cupric::detail::gpu
