#include "runtime/memory/pinned_pool.hpp"

#include <algorithm>
#include <functional>
#include <list>

#include "base/log.hpp"
#include "base/threads/process_state.hpp"
#include "cupric/error.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/memory/host_pool.hpp"

namespace cupric::detail::pinned_pool {
namespace {

constexpr std::size_t smallest_pinned_block = 4096, max_idle_pinned_bytes = std::size_t{1} << 30;

struct idle_pinned_block {
  void* pages;
  std::size_t size;
  std::vector<stream_mark> uses;

  bool is_unused() const {
    return std::all_of(uses.begin(), uses.end(), std::mem_fn(&stream_mark::is_reached));
  }
};

struct pinned_blocks {
  /// Oldest first.
  std::list<idle_pinned_block> idle;
  std::size_t bytes_idle = 0, bytes_used = 0;

  void shrink_to(std::size_t bytes, bool waits) {
    for (; bytes_idle > bytes && (waits || idle.front().is_unused()); idle.pop_front()) {
      for (const stream_mark& use : idle.front().uses) use.wait_on_host();
      const context_scope current(*gpu_context::all_open().front());
      CUPRIC_DRIVER(cuMemFreeHost, idle.front().pages);
      bytes_idle -= idle.front().size;
    }
  }

  void* fresh(std::size_t size) {
    const context_scope current(*gpu_context::all_open().front());
    // Pinning touches every page, so the system would kill the process sooner than refuse.
    if (size > host_pool::bytes_free() - std::min(host_pool::bytes_free(), bytes_used + bytes_idle))
      return nullptr;
    void* pages = nullptr;
    const int status = cuda::driver().cuMemHostAlloc(&pages, size, cuda::host_memory_portable);
    if (status == cuda::error_out_of_memory) return nullptr;
    cuda::check(status, "pinning host memory");
    log(topic::memory, "cpu: pinned ", size, " bytes");
    return pages;
  }
};

pinned_blocks& the_blocks() { return process_state<pinned_blocks>(); }

std::size_t pinned_size(std::size_t bytes) {
  return host_pool::size_class(std::max(bytes, smallest_pinned_block));
}

}  // namespace

void* allocate(std::size_t bytes) {
  pinned_blocks& state = the_blocks();
  const std::size_t size = pinned_size(bytes);
  const auto found = std::find_if(state.idle.begin(), state.idle.end(), [&](const idle_pinned_block& block) {
    return block.size == size && block.is_unused();
  });
  void* pages = found != state.idle.end() ? found->pages : state.fresh(size);
  if (found != state.idle.end()) {
    state.idle.erase(found);
    state.bytes_idle -= size;
  } else if (pages == nullptr) {
    trim();
    pages = state.fresh(size);
  }
  if (pages == nullptr) {
    throw out_of_memory(concat("cannot pin ", format_bytes(bytes), " of host memory, with ",
                               format_bytes(state.bytes_used),
                               " pinned already; free some pinned arrays, or copy through smaller ones"));
  }
  state.bytes_used += size;
  return pages;
}

void free(void* block, std::size_t bytes, std::vector<stream_mark> uses) {
  pinned_blocks& state = the_blocks();
  const std::size_t size = pinned_size(bytes);
  state.idle.push_back({block, size, std::move(uses)});
  state.bytes_used -= size;
  state.bytes_idle += size;
  state.shrink_to(max_idle_pinned_bytes, false);
}

void trim() { the_blocks().shrink_to(0, true); }

}  // namespace cupric::detail::pinned_pool
