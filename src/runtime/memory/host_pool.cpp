#include "runtime/memory/host_pool.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <new>

#include "base/log.hpp"
#include "base/os/host.hpp"
#include "base/sanitizer.hpp"

namespace cupric::detail::host_pool {
namespace {

/// Below this, the C library's allocator already keeps its pages.
constexpr std::size_t smallest_pooled = 64 << 10;
constexpr std::size_t idle_allowance = 64 << 20;
constexpr std::size_t most_idle_blocks = 256;
constexpr std::align_val_t cache_line{64};

struct idle_block {
  void* pages;
  std::size_t size;
};

struct pool {
  /// Oldest first.
  std::deque<idle_block> idle;
  std::size_t bytes_idle = 0;
  pool_account counted;
  std::size_t capacity = os::usable_memory();

  void shrink_to(std::size_t bytes) {
    for (; bytes_idle > bytes || idle.size() > most_idle_blocks; idle.pop_front()) {
      mark_usable(idle.front().pages, idle.front().size);
      os::free_pages(idle.front().pages, idle.front().size);
      bytes_idle -= idle.front().size;
    }
  }

  void* reuse(std::size_t size) {
    const auto found =
        std::find_if(idle.rbegin(), idle.rend(), [&](const auto& block) { return block.size == size; });
    if (found == idle.rend()) return nullptr;
    void* pages = found->pages;
    idle.erase(std::next(found).base());
    bytes_idle -= size;
    return pages;
  }

  void* fresh(std::size_t size) {
    // The system would promise more than it has, and kill the process when the pages are touched.
    if (size > capacity - std::min(capacity, counted.used)) return nullptr;
    // Idle memory never takes the total far past the most that arrays have needed at once.
    const std::size_t needed = counted.used + size;
    shrink_to(std::min({capacity, counted.limit, std::max(counted.peak, needed) + idle_allowance}) - needed);
    log(topic::memory, "cpu: took ", size, " bytes from the system");
    return os::allocate_pages(size);
  }
};

pool& the_pool() {
  static auto& state = *new pool;
  return state;
}

std::size_t block_size(std::size_t bytes) { return bytes < smallest_pooled ? bytes : size_class(bytes); }

}  // namespace

std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

void* allocate(std::size_t bytes) {
  pool& state = the_pool();
  const std::size_t size = block_size(bytes);
  state.counted.check_limit(device::cpu(), size);
  const auto attempt = [&]() -> void* {
    if (size < smallest_pooled) return operator new(size, cache_line, std::nothrow);
    void* pages = state.reuse(size);
    return pages ? pages : state.fresh(size);
  };
  void* block = attempt();
  if (block == nullptr) {
    log(topic::memory, "cpu: emptying the pool");
    state.shrink_to(0);
    block = attempt();
  }
  if (block == nullptr)
    refuse_allocation(device::cpu(), bytes, state.counted.used, bytes_free(), state.capacity);
  mark_unusable(block, size);
  mark_usable(block, bytes);
  state.counted.add(size);
  return block;
}

void free(void* block, std::size_t bytes) {
  pool& state = the_pool();
  const std::size_t size = block_size(bytes);
  state.counted.used -= size;
  if (size < smallest_pooled) {
    operator delete(block, cache_line);
    return;
  }
  mark_unusable(block, size);
  state.idle.push_back({block, size});
  state.bytes_idle += size;
  state.shrink_to(state.bytes_idle);
}

void trim() { the_pool().shrink_to(0); }

pool_account& account() { return the_pool().counted; }

void apply_limit() { the_pool().shrink_to(account().limit - std::min(account().limit, account().used)); }

std::size_t bytes_held() { return account().used + the_pool().bytes_idle; }

std::size_t bytes_free() { return the_pool().capacity - std::min(the_pool().capacity, account().used); }

}  // namespace cupric::detail::host_pool
