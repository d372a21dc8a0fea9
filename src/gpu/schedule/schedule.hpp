// A schedule is how a step is laid over a GPU's threads: a kernel template, its config, and the launch shape.
// It is a pure function of the step and the card. map.cpp, reduce.cpp, scan.cpp and staged.cpp schedule one
// kernel family each, with the numbers of tuning.hpp.
#pragma once

#include <climits>
#include <memory>

#include "cupric/detail/device_source.hpp"
#include "expr/plan/step.hpp"
#include "gpu/schedule/tuning.hpp"

namespace cupric::detail::gpu {

inline constexpr int max_block_size = 1024;

/// The kernel templates in device/kernels/.
enum class kernel_template : std::uint8_t {
  map,
  tiled_map,
  reduce_rows,
  reduce_columns,
  scan_rows,
  scan_columns,
  scatter,
  compact,
  staged
};

/// What a kernel is specialised on, besides its step's code. Each template's header explains the fields that
/// it reads. Sizes, strides and scalars are arguments instead, so that one kernel serves many shapes.
/// Its bytes are part of the kernel's key, so it has no padding.
struct kernel_config {
  kernel_template kind = kernel_template::map;
  bool wide_index = false;
  std::uint8_t pack_axis = 0, width = 1, unroll = 1, tile_side = 0;
  bool unrolls_rows = false, flat = false, resident = false, pipelined = false, cooperative = false;
  /// Whether a block may have 1,024 threads, which leaves each fewer registers.
  bool large_blocks = false;
  /// Whether several warps share a row of a reduction.
  bool multi_warp_rows = false;
  /// The operand in whose registers or buffer the last pass finds the values of `cached_value`.
  std::int8_t cache_operand = -1;
  std::int16_t cached_value = -1;
  std::uint16_t rows_per_thread = 1;
  /// In a map that skips the packs that a mask does not choose: the mask's instruction.
  std::int16_t guard = -1;
  /// Whether a map leaves its `uniform_checks` to its first block.
  bool checks_once = false;
  /// Unless 0, the compiler leaves a multiprocessor registers for so many blocks.
  std::uint8_t min_blocks = 0;

  // The rest is for the staged template. The masks have a bit for each operand.
  std::uint16_t buffer_owners = 0, buffer_aliases = 0, tma_operands = 0;
  bool line_along_x = false, overlaps = false, skewed = false;
  std::int8_t inner_axis = -1, outer_axis = -1;
  std::uint8_t short_row_length = 0;
};

struct staged_schedule;

struct schedule {
  std::int64_t blocks() const { return std::min(block_rows * splits, max_blocks); }
  /// Whether it needs `fit_to_occupancy` before a launch.
  bool depends_on_occupancy() const { return config.cooperative || config.pipelined || max_splits > 1; }
  bool may_need_scratch() const { return partial_bytes > 0 || status_bytes > 0 || config.pipelined; }

  kernel_config config;
  int threads_x = tuning::block_size, threads_y = 1, shared_bytes = 0;
  /// The grid is `block_rows` rows of `splits` blocks. In a pipelined kernel those are tiles, which
  /// `max_blocks` persistent blocks take in turn.
  std::int64_t block_rows = 1, splits = 1, max_blocks = INT64_MAX;
  /// As in `kernels::geometry`.
  std::int64_t rows = 1, length = 1;
  /// The most blocks that may share a reduction's row or a scatter, and the size of one's partial result.
  std::int64_t max_splits = 1;
  int partial_bytes = 0;
  /// Zeroed scratch memory for tile statuses, through which running blocks pass their totals on.
  std::int64_t status_bytes = 0;
  /// In a cooperative kernel: the batches or tiles in a row, and the size of one block's statuses.
  std::int64_t row_parts = 0;
  int status_bytes_per_block = 0;
  std::shared_ptr<const staged_schedule> staged = nullptr;
};

/// What a schedule may count on.
struct card_limits {
  /// For one block.
  int shared_bytes = max_shared_bytes;
  int multiprocessors = INT_MAX;
  bool cooperative_launch = true;
  /// Tests lower it.
  std::int64_t min_staged_size = tuning::staged.min_size;

  friend bool operator==(const card_limits&, const card_limits&) = default;
};

schedule schedule_step(const step& work, card_limits card = {});

/// False if a schedule stays valid, and gives the same bits, however the operand is aligned. A small map that
/// moves single elements is not worth replacing with one that moves packs.
bool depends_on_alignment(const step& work, const schedule& plan, const step_operand& operand);

/// Whether it is worth running backwards after a step that ran forwards, and gives the same bits then.
bool gains_from_reversing(const step& work, const schedule& plan);

/// Sizes the grid, once the kernel is compiled and the driver can say how many blocks run at once.
void fit_to_occupancy(schedule& plan, std::int64_t resident_blocks);

/// The instructions that check one stored index, the same for every element.
std::vector<int> uniform_checks(const step& work);

kernels::access access_of(const step& work, const step_operand& operand, const kernel_config& config);

}  // namespace cupric::detail::gpu
