// How a step is laid over a GPU's threads.
#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <memory>

#include "cupric/detail/device_source.hpp"
#include "device/kernels/common/geometry.cuh"
#include "expr/plan/step.hpp"

namespace cupric::detail::gpu {

inline constexpr int largest_block = 1024;

/// The hand-written templates in device/kernels/.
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

/// What a kernel is specialised on, besides its step's code. device/kernels/ explains each field.
/// Its bytes are part of the kernel's key, so it has no padding.
struct variant {
  kernel_template kind = kernel_template::map;
  bool wide_index = false;
  std::uint8_t pack_axis = 0;
  std::uint8_t width = 1;
  std::uint8_t unroll = 1;
  bool unrolls_down = false;
  bool flat = false;
  std::uint8_t tile = 0;
  bool resident = false;
  bool pipelined = false;
  /// Whether a block may have 1,024 threads, which leaves each fewer registers.
  bool large_blocks = false;
  bool lanes_adjacent = false;
  bool overlaps = false;
  bool skews = false;
  bool cooperative = false;
  std::int8_t inner_axis = -1, outer_axis = -1;
  std::uint8_t short_length = 0;
  std::uint16_t rows_each = 1;
  /// A bit for each operand with that access.
  std::uint16_t staged = 0, staged_beside = 0;
  std::uint16_t long_runs = 0;
  /// The instruction whose values the last pass finds in the `carrier`'s room or registers, where the one
  /// before left them.
  std::int16_t carried = -1;
  std::int8_t carrier = -1;
  /// Whether several warps share a row of a reduction.
  bool wide_rows = false;
};

struct staging;

struct schedule {
  variant form;
  int threads_x = kernels::usual_block_size;
  int threads_y = 1;
  /// The grid is `block_rows` rows of `splits` blocks. In a pipelined kernel those are tiles.
  std::int64_t block_rows = 1;
  std::int64_t splits = 1;
  std::int64_t rows = 1;
  std::int64_t length = 1;
  /// The most blocks that may share a reduction's row or a scatter, and the scratch memory that each would
  /// need for it.
  std::int64_t most_splits = 1;
  int partial_bytes = 0;
  /// Zeroed scratch memory, through which blocks pass their totals on.
  std::int64_t mailbox_bytes = 0;
  /// In a cooperative kernel: the batches or boxes in a row, and the mailboxes of one block.
  std::int64_t row_parts = 0;
  int block_mailbox_bytes = 0;
  std::shared_ptr<const staging> staged = nullptr;
  int shared_bytes = 0;
};

/// What every schedule starts from. It has the index width, on which the size of scratch memory depends.
schedule blank_schedule(const step& work);

/// What a schedule may count on.
struct card_limits {
  /// For one block.
  int shared_bytes = most_shared_bytes;
  int multiprocessors = INT_MAX;
  /// Without it one block takes each row, and reads it again in each pass.
  bool cooperative_launch = true;
};

schedule schedule_step(const step& work, card_limits card = {});
/// The one that it would have without staging.
schedule schedule_direct(const step& work);

/// Shares each row among several blocks if there are too few rows to fill the device once.
void split_to_fill(schedule& plan, std::int64_t resident_blocks);

kernels::access access_of(const step& work, const step_operand& operand, const variant& form);

}  // namespace cupric::detail::gpu
