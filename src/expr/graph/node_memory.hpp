// Every statement makes and drops a few nodes, so each thread keeps a short free list.
#pragma once

#include <array>
#include <cstddef>
#include <new>

#include "base/sanitizer.hpp"

namespace cupric::detail {

class node_memory {
 public:
  static void* take(std::size_t bytes) {
    if (free_.count == 0) [[unlikely]]
      return allocate();
    void* const block = free_.blocks[--free_.count];
    unpoison(block, bytes);
    return block;
  }

  static void give_back(void* block, std::size_t bytes) noexcept {
    if (free_.count >= free_.capacity) [[unlikely]]
      return ::operator delete(block);
    poison(free_.blocks[free_.count++] = block, bytes);
  }

 private:
  struct free_list {
    std::array<void*, 128> blocks;
    /// The capacity is 0 until the thread makes a node, and again once it is ending.
    int count, capacity;
  };

  static void* allocate();

  static inline constinit thread_local free_list free_{};
};

}  // namespace cupric::detail
