#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "cpu/emulator/grid.hpp"
#include "cpu/emulator/thread_exit.hpp"
#include "cupric/detail/cpu_language/calls.hpp"

namespace cupric::detail::cpu {

class fiber;

/// Runs blocks of a user's kernel on the calling core. A plain loop runs the threads in turn. When one must
/// wait it keeps its stack, and the loop goes on in a fiber.
class block_runner {
 public:
  block_runner();
  ~block_runner();
  block_runner(const block_runner&) = delete;
  block_runner& operator=(const block_runner&) = delete;

  void run(grid& launch, std::int64_t first_block, std::int64_t end_block);

  /// The one that the calling kernel runs on. Throws outside a kernel.
  static block_runner& current();

  // For the running thread.
  int wait_for_block(bool vote, call_site site, bool whole_grid);
  warp_exchange wait_for_warp(unsigned mask, std::uint64_t value, int source_lane);
  unsigned wait_until_idle(call_site site);
  void* dynamic_shared(void* extern_array);

 private:
  /// A stack that runs threads, and what its present thread waits for.
  struct carrier : thread_exit {
    block_runner* owner = nullptr;
    /// Null for the core's own stack.
    std::unique_ptr<fiber> stack;
    int thread = 0;
    std::array<unsigned, 3> index{};
    bool is_blocked = false;
    call_site site;
    unsigned mask = 0;
    int source_lane = 0;
    std::uint64_t value = 0;
    warp_exchange result{};
  };

  struct warp {
    /// Lanes that have not ended, and those of them that wait for each other.
    unsigned alive = 0, waiting = 0;
    std::array<carrier*, 32> lanes{};
  };

  void run_block();
  void run_threads(carrier& self);
  void enter(carrier& self);
  void end_of_thread(carrier& self);
  void block_until_woken(carrier& self);
  void run_another();
  void wake(carrier& blocked);
  void open_barrier_if_ready();
  void complete_if_ready(warp& lanes, unsigned mask);
  void wake_idlers();
  void cancel_stuck_threads();
  void fail(const carrier& culprit, std::string_view cause);

  grid* launch_ = nullptr;
  std::int64_t block_ = 0;
  int thread_count_ = 0, next_thread_ = 0, busy_fibers_ = 0, failed_threads_ = 0, votes_ = 0;
  bool barrier_spans_grid_ = false;
  std::array<unsigned, 3> next_index_{};
  bool has_failed_ = false, is_cancelled_ = false;
  std::unique_ptr<std::byte[]> dynamic_shared_;
  std::byte* extern_array_ = nullptr;
  std::array<warp, 32> warps_;
  /// The first is the core's own stack.
  std::deque<carrier> carriers_;
  carrier* running_ = nullptr;
  std::vector<carrier*> unused_, at_barrier_, idlers_;
  std::deque<carrier*> ready_;
};

}  // namespace cupric::detail::cpu
