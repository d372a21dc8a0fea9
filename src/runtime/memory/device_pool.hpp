#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <vector>

#include "runtime/driver/driver_api.hpp"
#include "runtime/memory/pool_account.hpp"

namespace cupric::detail {

/// Some kernels read all of any aligned 16 bytes that hold an element.
constexpr std::size_t in_whole_chunks(std::size_t bytes) { return bytes + -bytes % 16; }

class gpu_context;
class stream;

/// Stream-ordered GPU memory: the driver's pool, below short free lists. Those spare a loop the driver's
/// calls, which take 12 µs a pair, and spare its queue a flush before each free.
class device_pool {
 public:
  explicit device_pool(gpu_context& gpu);

  /// For work queued on the stream from now on. Throws `out_of_memory` only after emptying the pool.
  void* allocate(std::size_t bytes, stream& on);
  /// Once the work queued on the stream so far is done.
  void free(void* block, std::size_t bytes, stream& on);
  /// For a queue's own scratch memory, which it frees with `cuMemFreeAsync`. It takes no lock, and gives null
  /// if the pool has a limit or memory is short.
  void* try_allocate_unlocked(std::size_t bytes, stream& on) const;
  /// Gives all idle memory back to the driver.
  void trim();
  /// The same, if the pool may have left too little for another library, whose failures seldom say so.
  void trim_for_libraries() {
    if (is_card_nearly_full_) trim_if_card_is_full();
  }
  /// Without the stream order lock, runs something that takes the driver's memory for good, such as making a
  /// library's handle, and gives how much that was. `bytes_held` counts it until `uncount` is called.
  std::size_t count_growth(const std::function<void()>& allocating);
  void uncount(std::size_t bytes) { bytes_in_libraries_ -= bytes; }

  /// For a CUDA array, which the driver allocates outside the pool.
  void count_as_used(std::size_t bytes) { account_.add(bytes), bytes_in_cuda_arrays_ += bytes; }
  void count_as_freed(std::size_t bytes) { account_.used -= bytes, bytes_in_cuda_arrays_ -= bytes; }

  bool is_card_nearly_full() const { return is_card_nearly_full_; }
  cuda::memory_pool native() const { return native_; }
  std::size_t bytes_idle() const;
  std::size_t bytes_held() const { return account_.used + bytes_idle() + bytes_in_libraries_; }
  pool_account& account() { return account_; }
  /// Call it when the account's limit has changed.
  void apply_limit();
  /// Lets another GPU read and write it.
  void share_with(const gpu_context& peer);

 private:
  struct freed_block {
    void* data;
    std::size_t size;
    stream* on;
  };

  void* reuse(std::size_t size, stream& on);
  std::size_t bytes_withheld() const;
  void return_oldest(std::size_t count);
  std::size_t bytes_free();
  void trim_if_card_is_full();
  void* from_driver(std::size_t bytes, stream& on);
  void to_driver(void* block, std::size_t bytes, stream& on);

  gpu_context& gpu_;
  /// Null on a card without pools.
  cuda::memory_pool native_ = nullptr;
  std::size_t capacity_ = 0;
  pool_account account_;
  /// Those that no stream's list of small blocks takes, oldest first.
  std::vector<freed_block> freed_;
  std::size_t bytes_from_driver_ = 0, bytes_in_libraries_ = 0, bytes_in_cuda_arrays_ = 0;
  /// The card's free memory is looked at again when `bytes_from_driver_` passes this.
  std::size_t next_check_ = 0;
  std::atomic<bool> is_card_nearly_full_ = false, has_limit_ = false;
};

}  // namespace cupric::detail
