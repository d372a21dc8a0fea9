#include "cpu/emulator/grid.hpp"

#include <deque>
#include <thread>

#include "base/shapes.hpp"
#include "cpu/emulator/block_runner.hpp"
#include "cpu/thread_pool.hpp"

namespace cupric::detail::cpu {
namespace {

/// Shared memory is thread-local, so blocks that wait for each other each need an OS thread.
void run_together(grid& launch, int cluster_size) {
  const std::int64_t clusters = launch.block_count() / cluster_size;
  const std::int64_t at_once =
      launch.shape.cooperative ? clusters
                               : std::min<std::int64_t>(clusters, divide_up(worker_count(), cluster_size));
  std::deque<cluster> teams;
  for (std::int64_t team = 0; team < at_once; ++team) teams.emplace_back(cluster_size);
  std::vector<std::jthread> threads;
  bool can_start = true;
  for (std::int64_t block = 0; block < at_once * cluster_size; ++block) {
    const std::int64_t team = block / cluster_size;
    const int rank = static_cast<int>(block % cluster_size);
    const auto give_up = [=, &launch, &teams] {
      if (std::current_exception()) launch.fail(block, std::current_exception());
      teams[team].advance(rank, cluster::gone);
      launch.leave();
    };
    const auto run = [=, &launch, &teams] {
      try {
        block_runner::own().run(launch, teams[team], rank, team, at_once);
      } catch (...) {
        give_up();
      }
    };
    try {
      can_start ? static_cast<void>(threads.emplace_back(run)) : give_up();
    } catch (...) {
      can_start = false;
      give_up();
    }
  }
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

void run_kernel_on_one_core(grid& launch) {
  block_runner::own().run(launch, 0, launch.block_count());
  launch.rethrow_failure();
}

void run_kernel(grid& launch) {
  const auto& [x, y, z] = launch.shape.cluster;
  if (launch.shape.cooperative || launch.shape.has_cluster()) {
    run_together(launch, static_cast<int>(x * y * z));
  } else {
    // A step reads a short piece of memory for each block, and the CPU prefetches only within long pieces.
    const int tasks_per_worker = launch.takes_steps ? 4 : 64;
    const std::int64_t blocks = launch.block_count(),
                       per_task = divide_up(blocks, tasks_per_worker * worker_count());
    parallel_for(divide_up(blocks, per_task), [&](std::int64_t task, int /*worker*/) {
      block_runner::own().run(launch, task * per_task, std::min(blocks, (task + 1) * per_task));
    });
  }
  launch.rethrow_failure();
}

}  // namespace cupric::detail::cpu
