#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/driver_api.hpp"

namespace cupric::detail {

class gpu_context;
class stream;

/// A point in a stream's work.
struct stream_mark {
  stream* on = nullptr;
  std::uint64_t ticket = 0;
};

/// A CUDA stream, with the small resources that only work on it uses. It lives as long as its context.
class stream {
 public:
  static constexpr int arrival_counter_count = 4096;
  static constexpr int small_block_classes = 13;

  explicit stream(gpu_context& gpu);
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;

  gpu_context& gpu() const { return gpu_; }
  cuda::stream native() const { return native_; }
  /// Counts from 1, in the order of their making.
  int number() const { return number_; }

  /// Marks the work that the caller queues before it gives up the library lock.
  stream_mark mark() { return {this, ++last_ticket_}; }

  /// Makes later work wait for a mark. The event is recorded only now, so that one stream alone pays nothing.
  void wait_for(const stream_mark& earlier) {
    if (earlier.on != nullptr && earlier.on != this) wait_for_other(earlier);
  }

  /// Blocks the host, so prefer to call it without the library lock.
  void synchronize();

  /// Remembers the last few kernels, whose names must last, for the report of one that ruins the context.
  void note_launch(const char* name) {
    const std::uint64_t number = launches_.load(std::memory_order_relaxed);
    recent_[number % recent_.size()] = name;
    launches_.store(number + 1, std::memory_order_relaxed);
  }
  std::vector<const char*> unfinished_launches() const;
  /// Waits, and puts right what threads that ended early may have left half done.
  void recover_from_fault();

  /// Zeros that a kernel may count its finished blocks in, if it leaves them zero.
  unsigned* arrival_counters();
  /// Host memory for one number, which kernels can write.
  std::byte* pinned_item();

  /// Freed blocks that work on this stream can reuse at once, by size class.
  std::array<std::vector<void*>, small_block_classes> small_blocks;
  stream* next_of_thread = nullptr;

 private:
  void wait_for_other(const stream_mark& earlier);

  gpu_context& gpu_;
  int number_;
  cuda::stream native_ = nullptr;
  cuda::event event_ = nullptr;
  std::uint64_t last_ticket_ = 0;
  std::vector<stream_mark> already_awaited_;
  std::array<const char*, 32> recent_{};
  std::atomic<std::uint64_t> launches_ = 0, finished_launches_ = 0;
  void* arrival_counters_ = nullptr;
  void* pinned_item_ = nullptr;
};

}  // namespace cupric::detail
