// How a step is laid over a GPU's threads.
#pragma once

#include <array>
#include <cstdint>

#include "device/kernels/geometry.cuh"
#include "expr/step.hpp"

namespace cupric::detail::gpu {

/// The hand-written templates in device/kernels/.
enum class kernel_template : std::uint8_t {
  map,
  tiled_map,
  reduce_rows,
  reduce_columns,
  scan_rows,
  scan_columns,
  scatter,
  compact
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
  std::uint8_t tile = 0;
  bool resident = false;
  std::uint8_t rows_each = 1;
  /// Whether a block may have 1,024 threads, which leaves each fewer registers.
  bool large_blocks = false;
};

struct schedule {
  variant form;
  int threads_x = kernels::usual_block_size;
  int threads_y = 1;
  /// The grid is `block_rows` rows of `splits` blocks.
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
};

schedule schedule_step(const step& work);

/// Shares each row among several blocks if there are too few rows to fill the device once.
void split_to_fill(schedule& plan, std::int64_t resident_blocks);

kernels::access access_of(const step& work, const step_operand& operand, const variant& form);

}  // namespace cupric::detail::gpu
