// Runs a kernel whose threads never wait along the rows of the grid. cpu_language/row_loop.hpp has the inner
// loop.
#include <algorithm>
#include <climits>

#include "cpu/emulator/block_runner.hpp"

namespace cupric::detail {

void run_along_rows(const row_loops& loops, void* const* arguments, block_row blocks) {
  const unsigned width = blockDim.x;
  const auto end = static_cast<int>(blocks.end * width);
  const auto interior_end = static_cast<int>(std::min<int64>(end, loops.least_extent - unchecked_reach));
  row_position at{static_cast<int>(blockIdx.x * width + threadIdx.x), blockIdx.x};
  for (; threadIdx.z < blockDim.z; ++threadIdx.z, threadIdx.y = 0) {
    for (; threadIdx.y < blockDim.y; ++threadIdx.y) {
      if (loops.in_interior && interior_end > unchecked_reach) {
        if (at.column < unchecked_reach) at = loops.anywhere(at, unchecked_reach, arguments);
        at = loops.in_interior(at, interior_end, arguments);
      }
      if (at.column < end) loops.anywhere(at, end, arguments);
      at = {static_cast<int>(blocks.first * width), blocks.first};
    }
  }
}

namespace cpu {

/// False, with nothing run, if the kernel must go block by block.
bool block_runner::run_rows(std::int64_t first_block, std::int64_t end_block) {
  if (!launch_->kernel.run_rows || std::int64_t{gridDim.x} * blockDim.x > INT_MAX) return false;
  for (std::int64_t block = first_block; block < end_block;) {
    blockIdx = index_at(block, gridDim);
    const auto count =
        static_cast<unsigned>(std::min<std::int64_t>(gridDim.x - blockIdx.x, end_block - block));
    if (!run_row_of_blocks({blockIdx.x, blockIdx.x + count})) return false;
    block += count;
  }
  return true;
}

bool block_runner::run_row_of_blocks(block_row blocks) {
  // With fewer threads than this, starting a step costs more than it saves.
  constexpr unsigned least_width = 32;
  first_failed_block_ = blocks.end;
  has_thread_failed_.clear();
  const bool has_run = run_step(blocks);
  if (cupric_stride.has_stepped && !launch_->takes_steps) launch_->takes_steps = true;
  while (std::exchange(cupric_stride.has_stepped, false)) {
    ++cupric_stride.steps_done;
    if (has_thread_failed_.empty() && (blocks.end - blocks.first) * blockDim.x >= least_width) {
      run_step(blocks);
    } else {
      finish_stride_loops(blocks);
    }
  }
  cupric_stride = {};
  return has_run;
}

/// Calls the kernel once for each thread.
bool block_runner::run_step(block_row blocks) {
  current_ = this;
  current_exit = &own_stack_.exit;
  running_ = &own_stack_;
  is_in_rows_ = cupric_stride.takes_one_step = true;
  blockIdx.x = blocks.first;
  threadIdx = triple{};
  if (CUPRIC_SETJMP(own_stack_.exit.target) != 0) skip_failed_thread(blocks, nullptr);
  for (;;) {
    cupric_row_end = blockDim.x;
    try {
      const bool has_run = launch_->kernel.run_rows(launch_->arguments, blocks);
      is_in_rows_ = cupric_stride.takes_one_step = false;
      current_ = nullptr;
      current_exit = nullptr;
      return has_run;
    } catch (...) {
      skip_failed_thread(blocks, std::current_exception());
    }
  }
}

/// Each thread that has not failed takes all its other steps.
void block_runner::finish_stride_loops(block_row blocks) {
  for (blockIdx.x = blocks.first; blockIdx.x < blocks.end; ++blockIdx.x) {
    if (!has_thread_failed_.empty())
      cupric_stride.has_failed = &has_thread_failed_[std::size_t{blockIdx.x - blocks.first} * thread_count_];
    run_blocks(1);
  }
}

void block_runner::skip_failed_thread(block_row blocks, const std::exception_ptr& thrown) {
  own_stack_.index = threadIdx;
  if (cupric_stride.has_stepped) {
    has_thread_failed_.resize(std::size_t{blocks.end - blocks.first} * thread_count_);
    has_thread_failed_[std::size_t{blockIdx.x - blocks.first} * thread_count_ +
                       position_of(threadIdx, blockDim)] = 1;
  }
  // Only the first block's failure is reported, and describing each would be slow.
  if (blockIdx.x < first_failed_block_) {
    first_failed_block_ = blockIdx.x;
    has_failed_ = false;
    thrown ? fail(thrown) : fail(own_stack_, own_stack_.exit.cause);
  }
  own_stack_.exit.cause.clear();
  ++threadIdx.x;
}

}  // namespace cpu
}  // namespace cupric::detail
