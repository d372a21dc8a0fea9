#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <string>

#include "cupric/detail/kernel_arguments.hpp"
#include "jit/compile/module.hpp"
#include "runtime/stream/faults.hpp"

namespace cupric::detail::cpu {

inline triple index_at(std::int64_t position, const triple& extents) {
  const std::int64_t row = position / extents[0];
  return {static_cast<unsigned>(position % extents[0]), static_cast<unsigned>(row % extents[1]),
          static_cast<unsigned>(row / extents[1])};
}

inline std::int64_t position_of(const triple& index, const triple& extents) {
  return index[0] + extents[0] * (index[1] + std::int64_t{extents[1]} * index[2]);
}

/// What the blocks of one launch on the CPU share.
class grid {
 public:
  grid(const std::string& name, const launch_shape& shape, const cpu_kernel& kernel, void* const* arguments)
      : name(name), shape(shape), kernel(kernel), arguments(arguments) {}

  std::int64_t block_count() const {
    return std::int64_t{shape.blocks[0]} * shape.blocks[1] * shape.blocks[2];
  }

  /// Keeps the failure of the first block that has one, whichever core met it.
  void fail(std::int64_t block, std::exception_ptr failure);
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  /// The grid's barrier, for a whole block. False if another block can no longer come.
  bool wait_for_blocks();
  /// Called when a block ends, so that none waits for it.
  void leave();

  const std::string& name;
  const launch_shape shape;
  const cpu_kernel kernel;
  void* const* const arguments;
  /// As in `jit::cpu_verdict`.
  std::span<const std::string> lone_lane_functions;
  /// Set once the kernel is seen to take its grid-stride loop a step at a time.
  std::atomic<bool> takes_steps = false;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::exception_ptr failure_;
  std::int64_t failed_block_ = 0;
  std::int64_t waiting_ = 0;
  std::uint64_t generation_ = 0;
  bool a_block_has_left_ = false;
};

/// Threads in a block, as on a GPU.
inline constexpr int max_threads = 1024;
std::int64_t max_cooperative_blocks(int threads_per_block);

/// Runs a user's kernel to its end, a block to a core.
void run_kernel(grid& launch);
/// For a kernel whose version for the CPU leaves out the atomics.
void run_kernel_on_one_core(grid& launch);

}  // namespace cupric::detail::cpu
