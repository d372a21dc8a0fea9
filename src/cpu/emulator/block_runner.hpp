#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "cpu/emulator/cluster.hpp"
#include "cpu/emulator/device_thread.hpp"
#include "cpu/emulator/fiber.hpp"
#include "cpu/emulator/grid.hpp"
#include "cpu/emulator/warp.hpp"

namespace cupric::detail::cpu {

/// Runs blocks of a user's kernel on the calling core. A plain loop in the user's program runs the threads in
/// turn. When one must wait it keeps its stack, and the loop goes on in a fiber.
class block_runner {
 public:
  /// The calling OS thread's, which it keeps for the stacks.
  static block_runner& own();
  /// The one that the calling kernel runs on, or null.
  static block_runner* current() { return current_; }

  block_runner() = default;
  block_runner(const block_runner&) = delete;
  block_runner& operator=(const block_runner&) = delete;

  void run(grid& launch, std::int64_t first_block, std::int64_t end_block);
  /// Runs one rank of every `step`th cluster, while other OS threads run the other ranks.
  void run(grid& launch, cluster& team, int rank, std::int64_t first_cluster, std::int64_t step);

  // The running thread calls the rest.

  const grid& launch() const { return *launch_; }
  int wait_for_block(bool vote, const call_site& site, bool whole_grid);
  const warp_exchange& wait_for_warp(const warp::request& asked);
  /// Gives the lanes of its warp that wait at the same site.
  unsigned wait_until_idle(const call_site& site);
  unsigned converged_lanes(const call_site& site, std::string_view function);
  void arrive_at_cluster_barrier(const call_site& site);
  void wait_at_cluster_barrier(const call_site& site);
  void* dynamic_shared(void* extern_array);
  void* map_shared(const void* address, unsigned rank);
  unsigned rank_owning(const void* address);

 private:
  /// A stack that runs threads, and what its current thread waits for.
  struct alignas(64) thread_slot {
    thread_slot() = default;
    explicit thread_slot(void (*job)(void*)) : stack(job, this) {}

    int thread = 0;
    triple index{};
    /// The votes of its last barrier, or the lanes that it converged with.
    unsigned outcome = 0;
    bool is_blocked = false;
    /// It has arrived at the cluster's barrier, and not yet waited.
    bool has_arrived = false;
    fiber stack;
    cluster::progress cluster_phase = 0;
    call_site site;
    thread_exit exit;
  };

  struct aligned_delete {
    void operator()(std::byte* memory) const;
  };

  void begin(grid& launch);
  void finish();
  bool run_rows(std::int64_t first_block, std::int64_t end_block);
  bool run_row_of_blocks(block_row blocks);
  bool run_step(block_row blocks);
  void finish_stride_loops(block_row blocks);
  void skip_failed_thread(block_row blocks, const std::exception_ptr& thrown);
  void run_blocks(std::int64_t count);
  void start_block();
  void run_threads(thread_slot& self);
  void leave_loop(thread_slot& self);
  thread_slot& running();
  void end_threads(int first, int end);
  void end_of_thread(thread_slot& self);
  void enter(thread_slot& self);
  void block_until_woken(thread_slot& self);
  void switch_away(thread_slot& self);
  thread_slot& next_when_none_is_ready();
  thread_slot* idle_slot();
  void wake(thread_slot& blocked);
  void wake_lanes(int warp_number, unsigned lanes);
  void wake_yielded();
  void open_barrier();
  void report_cluster_arrival_if_ready();
  void pass_cluster_barrier();
  cluster::location locate_shared(const void* address);
  void cancel_stuck_threads();
  /// Ends the running thread, so the pieces must own nothing.
  template <class... Pieces>
  [[noreturn, gnu::noinline]] static void refuse(Pieces... pieces) {
    current_exit->cause = concat(pieces...);
    end_thread();
  }
  void fail(const thread_slot& failed, std::string_view cause);
  void fail(std::exception_ptr failure);

  static inline constinit thread_local block_runner* current_ = nullptr;

  grid* launch_ = nullptr;
  std::int64_t blocks_left_ = 0;
  std::unique_ptr<std::byte, aligned_delete> dynamic_shared_;
  std::byte* extern_array_ = nullptr;

  // The threads of the block. Those before `next_thread_` have started.
  int thread_count_ = 0, next_thread_ = 0, ended_threads_ = 0;
  triple next_index_{};
  /// The kernel's loop goes along the rows of several blocks.
  bool is_in_rows_ = false;
  unsigned first_failed_block_ = 0;
  /// For each thread of those blocks, or empty if none has failed.
  std::vector<unsigned char> has_thread_failed_;
  bool has_failed_ = false, is_cancelled_ = false;
  std::array<warp, max_threads / 32> warps_;
  /// By thread, for those in a warp function.
  std::array<thread_slot*, max_threads> slot_of_{};

  thread_slot own_stack_;
  std::deque<thread_slot> fibers_;
  thread_slot* running_ = nullptr;
  std::vector<thread_slot*> idle_, yielded_;
  /// A queue, which wraps around.
  std::array<thread_slot*, max_threads> ready_{};
  unsigned ready_start_ = 0, ready_end_ = 0;

  // The block's barrier.
  std::array<thread_slot*, max_threads> at_barrier_{};
  int barrier_arrivals_ = 0, votes_ = 0;
  call_site barrier_site_;
  bool barrier_spans_grid_ = false;

  // The cluster, which is null for a block that is one by itself.
  cluster* cluster_ = nullptr;
  int rank_ = 0, cluster_arrivals_ = 0;
  /// The last barrier that all of this block's threads have reached, and that all blocks have.
  cluster::progress cluster_arrived_ = 0, cluster_passed_ = 0, cluster_start_ = 0;
  std::vector<thread_slot*> at_cluster_barrier_;
};

// Every wait passes through these.

inline block_runner::thread_slot& block_runner::running() {
  if (cupric_row_end != 0) leave_loop(*running_);
  return *running_;
}

inline void block_runner::enter(thread_slot& self) {
  running_ = &self;
  current_exit = &self.exit;
  threadIdx = self.index;
}

inline void block_runner::switch_away(thread_slot& self) {
  thread_slot& next =
      ready_start_ != ready_end_ ? *ready_[ready_start_++ % max_threads] : next_when_none_is_ready();
  if (ready_end_ - ready_start_ > 4) {
    __builtin_prefetch(ready_[(ready_start_ + 4) % max_threads]);
    ready_[(ready_start_ + 1) % max_threads]->stack.prefetch();
  }
  if (&next != &self) self.stack.switch_to(next.stack);
}

inline void block_runner::block_until_woken(thread_slot& self) {
  switch_away(self);
  enter(self);
  if (is_cancelled_) end_thread();
}

inline void block_runner::wake(thread_slot& blocked) {
  blocked.is_blocked = false;
  ready_[ready_end_++ % max_threads] = &blocked;
}

}  // namespace cupric::detail::cpu
