#include "cpu/emulator/grid.hpp"

#include <thread>

#include "base/shapes.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

/// Shared memory is thread-local, so blocks that run at once each need an OS thread.
void run_cooperatively(grid& launch) {
  std::vector<std::jthread> threads;
  const auto reporting_failure = [&](std::int64_t block, const auto& action) {
    try {
      action();
      return true;
    } catch (...) {
      launch.fail(block, std::current_exception());
      launch.leave();
      return false;
    }
  };
  for (std::int64_t block = 0; block < launch.block_count(); ++block) {
    const auto run = [&, block] {
      if (reporting_failure(block, [&] { run_blocks(launch, block, block + 1); })) launch.leave();
    };
    if (!reporting_failure(block, [&] { threads.emplace_back(run); })) break;
  }
  threads.clear();
}

}  // namespace

void grid::fail(std::int64_t block, std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (failure_ && failed_block_ <= block) return;
  failure_ = std::move(failure);
  failed_block_ = block;
}

bool grid::wait_for_blocks() {
  std::unique_lock lock(mutex_);
  const std::uint64_t mine = generation_;
  if (++waiting_ == block_count()) {
    waiting_ = 0;
    ++generation_;
    changed_.notify_all();
  }
  changed_.wait(lock, [&] { return generation_ != mine || a_block_has_left_; });
  return generation_ != mine;
}

void grid::leave() {
  const std::lock_guard lock(mutex_);
  a_block_has_left_ = true;
  changed_.notify_all();
}

std::int64_t max_cooperative_blocks(int threads_per_block) {
  return std::min(1024, (1 << 17) / threads_per_block);
}

void run_kernel(grid& launch) {
  if (launch.shape.cooperative) {
    run_cooperatively(launch);
  } else {
    const std::int64_t blocks = launch.block_count(), per_task = divide_up(blocks, 64 * worker_count());
    parallel_for(divide_up(blocks, per_task), [&](std::int64_t task, int /*worker*/) {
      run_blocks(launch, task * per_task, std::min(blocks, (task + 1) * per_task));
    });
  }
  launch.rethrow_failure();
}

}  // namespace cupric::detail::cpu
