#include "runtime/memory/device_pool.hpp"

#include <algorithm>
#include <bit>

#include "base/log.hpp"
#include "base/threads/lock.hpp"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail {
namespace {

constexpr std::size_t smallest_block = 256;
constexpr std::size_t largest_small_block = smallest_block << (stream::small_block_classes - 1);
constexpr std::size_t blocks_kept_per_class = 16;
constexpr std::size_t max_freed_blocks = 64, largest_rounded_block = 64 << 20;
/// With more than this in freed blocks, the driver gets them back before it is asked for another.
constexpr std::size_t max_bytes_withheld = 128 << 20;
/// More than any library takes for a handle, its kernels and its tables.
constexpr std::size_t room_for_libraries = 1 << 30;

std::size_t block_size(std::size_t bytes) {
  return bytes > largest_small_block ? bytes : std::bit_ceil(std::max(bytes, smallest_block));
}

/// Eight sizes to each power of two, so that arrays whose sizes drift reuse each other's blocks.
std::size_t rounded_for_reuse(std::size_t size) {
  const std::size_t unit = std::bit_floor(size) / 8;
  return size > largest_rounded_block ? size : (size + unit - 1) / unit * unit;
}

std::vector<void*>* free_list(stream& on, std::size_t size) {
  return size > largest_small_block ? nullptr : &on.small_blocks[std::countr_zero(size / smallest_block)];
}

}  // namespace

device_pool::device_pool(gpu_context& gpu) : gpu_(gpu) {
  const context_scope current(gpu_);
  bytes_free();
  if (gpu.attribute(cuda::attribute_memory_pools_supported) == 0) return;
  const cuda::pool_properties properties{.device = gpu.ordinal()};
  CUPRIC_DRIVER(cuMemPoolCreate, &native_, &properties);
  apply_limit();
}

void device_pool::apply_limit() {
  has_limit_ = account_.limit != SIZE_MAX;
  if (!freed_.empty()) return_oldest(freed_.size());
  // What the pool keeps at a synchronisation, which by default is nothing.
  std::uint64_t kept = account_.limit;
  if (native_) CUPRIC_DRIVER(cuMemPoolSetAttribute, native_, cuda::pool_release_threshold, &kept);
}

void device_pool::share_with(const gpu_context& peer) {
  const cuda::pool_access access{.device = peer.ordinal()};
  if (native_) CUPRIC_DRIVER(cuMemPoolSetAccess, native_, &access, 1);
}

void* device_pool::allocate(std::size_t bytes, stream& on) {
  const std::size_t size = block_size(bytes);
  account_.check_limit(gpu_.place(), size);
  void* block = reuse(size, on);
  if (block == nullptr) {
    const context_scope current(gpu_);
    if (bytes_withheld() > max_bytes_withheld) return_oldest(freed_.size());
    block = from_driver(rounded_for_reuse(size), on);
    if (block == nullptr) {
      trim();
      block = from_driver(rounded_for_reuse(size), on);
    }
    if (block == nullptr) {
      // A failed attempt leaves the pool holding what it had gathered.
      trim();
      const std::size_t free_bytes = bytes_free();
      refuse_allocation(gpu_.place(), bytes, account_.used, free_bytes, capacity_);
    }
  }
  account_.add(size);
  return block;
}

void device_pool::free(void* block, std::size_t bytes, stream& on) {
  const std::size_t size = block_size(bytes);
  account_.used -= size;
  if (auto* kept = free_list(on, size); kept && kept->size() < blocks_kept_per_class) {
    return kept->push_back(block);
  }
  freed_.push_back({block, rounded_for_reuse(size), &on});
  if (has_limit_ || is_card_nearly_full_ || bytes_withheld() > capacity_ / 8)
    return return_oldest(freed_.size());
  if (freed_.size() > max_freed_blocks) return_oldest(max_freed_blocks / 2);
}

void* device_pool::try_allocate_unlocked(std::size_t bytes, stream& on) const {
  void* block = nullptr;
  const bool succeeds = native_ && !has_limit_ && !is_card_nearly_full_ &&
                        cuda::driver().cuMemAllocFromPoolAsync(&block, bytes, native_,
                                                               on.native_ahead_of_queue()) == cuda::success;
  return succeeds ? block : nullptr;
}

void* device_pool::reuse(std::size_t size, stream& on) {
  void* block = nullptr;
  if (auto* kept = free_list(on, size); kept && !kept->empty()) {
    block = kept->back();
    kept->pop_back();
    return block;
  }
  const auto found = std::find_if(freed_.rbegin(), freed_.rend(), [&](const freed_block& each) {
    return each.size == rounded_for_reuse(size) && each.on == &on;
  });
  if (found == freed_.rend()) return nullptr;
  block = found->data;
  freed_.erase(std::next(found).base());
  return block;
}

std::size_t device_pool::bytes_withheld() const {
  std::size_t bytes = 0;
  for (const freed_block& each : freed_) bytes += each.size;
  return bytes;
}

void device_pool::return_oldest(std::size_t count) {
  const context_scope current(gpu_);
  for (; count > 0 && !freed_.empty(); --count) {
    // First, so that a flush that fails loses no block.
    const freed_block oldest = (freed_[0].on->queue.flush(), freed_[0]);
    freed_.erase(freed_.begin());
    to_driver(oldest.data, oldest.size, *oldest.on);
  }
}

void device_pool::trim() {
  const context_scope current(gpu_);
  log(topic::memory, "gpu:", gpu_.place().index(), ": emptying the pool");
  return_oldest(freed_.size());
  for (stream& each : gpu_.streams()) {
    for (std::size_t size = smallest_block; size <= largest_small_block; size *= 2) {
      for (auto& kept = *free_list(each, size); !kept.empty(); kept.pop_back())
        to_driver(kept.back(), size, each);
    }
    each.synchronize();
  }
  if (native_) CUPRIC_DRIVER(cuMemPoolTrimTo, native_, 0);
  next_check_ = 0;
}

void device_pool::trim_if_card_is_full() {
  if (bytes_idle() < room_for_libraries / 8) return;
  if (bytes_free() < room_for_libraries) trim();
  is_card_nearly_full_ = bytes_free() < room_for_libraries;
}

std::size_t device_pool::count_growth(const std::function<void()>& allocating) {
  std::optional<stream_order_lock> lock(std::in_place);
  trim_if_card_is_full();
  const std::size_t before = bytes_free();
  lock.reset();
  allocating();
  lock.emplace();
  // Other programs allocate and free meanwhile.
  const std::size_t taken = std::min(before - std::min(before, bytes_free()), room_for_libraries / 8);
  bytes_in_libraries_ += taken;
  return taken;
}

std::size_t device_pool::bytes_free() {
  const context_scope current(gpu_);
  std::size_t free_bytes = 0;
  CUPRIC_DRIVER(cuMemGetInfo_v2, &free_bytes, &capacity_);
  return free_bytes;
}

std::size_t device_pool::bytes_idle() const {
  std::uint64_t held = bytes_from_driver_;
  if (native_) CUPRIC_DRIVER(cuMemPoolGetAttribute, native_, cuda::pool_reserved_bytes, &held);
  return held - std::min<std::uint64_t>(held, account_.used - bytes_in_cuda_arrays_);
}

void* device_pool::from_driver(std::size_t bytes, stream& on) {
  if (bytes > capacity_ - account_.used) return nullptr;
  // Queued work may need memory to load its kernels, and no block can be freed until it has.
  if (bytes_from_driver_ + bytes > next_check_ && bytes_free() < bytes + room_for_libraries)
    gpu_.flush_queues();
  void* block = nullptr;
  const int status = native_ ? cuda::driver().cuMemAllocFromPoolAsync(&block, in_whole_chunks(bytes), native_,
                                                                      on.native_ahead_of_queue())
                             : cuda::driver().cuMemAlloc_v2(&block, in_whole_chunks(bytes));
  if (status == cuda::error_out_of_memory) return nullptr;
  cuda::check(status, "allocating GPU memory");
  bytes_from_driver_ += bytes;
  if (bytes_from_driver_ > next_check_) {
    std::size_t free_bytes = 0;
    // Unchecked, since throwing would lose the block.
    cuda::driver().cuMemGetInfo_v2(&free_bytes, &capacity_);
    is_card_nearly_full_ = free_bytes < room_for_libraries;
    next_check_ = bytes_from_driver_ + room_for_libraries / 4;
  }
  log(topic::memory, "gpu:", gpu_.place().index(), ": took ", bytes, " bytes from the driver");
  return block;
}

void device_pool::to_driver(void* block, std::size_t bytes, stream& on) {
  bytes_from_driver_ -= bytes;
  if (native_) {
    CUPRIC_DRIVER(cuMemFreeAsync, block, on.native());
  } else {
    on.synchronize();
    CUPRIC_DRIVER(cuMemFree_v2, block);
  }
}

}  // namespace cupric::detail
