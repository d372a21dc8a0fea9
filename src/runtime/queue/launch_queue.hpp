// A small statement takes the host less time to plan than to launch. So while statements come quickly, their
// launches wait in a ring, and a background thread merges them and hands them to the driver in batches.
// Whatever else uses the stream flushes the ring first: see `stream::native`.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "cupric/detail/statistics.hpp"
#include "runtime/queue/graph_cache.hpp"

namespace cupric::detail {

class gpu_context;

/// From `CUPRIC_QUEUE`, unless a test has set it.
queue_mode current_queue_mode();

class launch_queue {
 public:
  launch_queue(const gpu_context& gpu, cuda::stream native) : gpu_(gpu), native_(native) {}

  // The next five are under the stream order lock.

  /// Whether the next command gains from waiting here. It does in a burst, and after one that `is_long`, when
  /// the GPU has work enough and the next may merge.
  bool is_worth_using(bool is_long = false) {
    return issued_.load(std::memory_order_acquire) != count_ || is_in_a_burst(is_long);
  }
  /// Call it after going straight to the driver.
  void note_direct_launch(bool is_long = false);
  /// The slot for the next command, which `push` then adds. It waits while the ring is full.
  command& next_slot();
  void push();
  /// Set it before the first mergeable command.
  std::unique_ptr<command_merger> merger;

  /// Returns once the driver has every command that was pushed before. If one fails, this throws and the
  /// command stays at the front, so no later result is read without it.
  void flush() {
    if (!is_empty()) flush_commands();
  }
  bool is_empty() const {
    return issued_.load(std::memory_order_acquire) == pushed_.load(std::memory_order_acquire);
  }
  /// The next launch will find the GPU idle, so it should go at once.
  void note_wait() {
    has_waited_.store(true, std::memory_order_relaxed);
    is_gpu_idle_.store(true, std::memory_order_relaxed);
  }

 private:
  using clock = std::chrono::steady_clock;
  enum class thread_state : std::uint8_t { none, awake, asleep };

  bool is_in_a_burst(bool is_long);
  void flush_commands();
  void wake();

  // The background thread.
  void serve();
  bool issue_while_busy();
  bool sleep_until_pushed();

  // Under `issuing_`.
  void prefetch(std::uint64_t end);
  void issue(std::uint64_t end, bool may_wait);
  void issue_batch(std::size_t size, bool may_replay = true);
  void drop_from_batch(std::size_t count);

  // A core that reads a cache line may take it from the one that writes it, so each group has its own.

  const gpu_context& gpu_;
  const cuda::stream native_;
  std::vector<command> ring_;

  alignas(128) std::atomic<bool> has_waited_ = false;
  /// The same as `pushed_`, for those that push.
  std::uint64_t count_ = 0;
  bool is_next_wanted_ = false;
  /// Since the last wait: the launches that went at once, how many must, and the number of the first command.
  int direct_launches_ = 0, min_direct_launches_ = 0;
  std::uint64_t first_since_wait_ = 0;
  clock::time_point last_direct_launch_;

  /// Commands are numbered from 0.
  alignas(128) std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<bool> is_gpu_idle_ = true;
  /// The commands before it must not wait for others.
  alignas(128) std::atomic<std::uint64_t> wanted_ = 0;
  alignas(128) std::atomic<std::uint64_t> issued_ = 0;
  std::atomic<thread_state> thread_ = thread_state::none;

  alignas(128) std::mutex issuing_;
  /// Those before the first are in the batch or issued, and the merger is done with those before the second.
  std::uint64_t batched_ = 0, merged_ = 0, prefetched_ = 0;
  /// With each launch's signature and number.
  std::vector<kernel_launch*> batch_;
  std::vector<std::uint64_t> signatures_, numbers_;
  /// An idle GPU gets a short batch first, and then ever longer ones.
  std::size_t batch_limit_ = first_batch_size;
  graph_cache graphs_;

  std::mutex sleeping_;
  std::condition_variable woken_;
};

}  // namespace cupric::detail
