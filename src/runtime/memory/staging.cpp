#include "runtime/memory/staging.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/lock.hpp"
#include "base/os/host.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/driver/pointers.hpp"

namespace cupric::detail {
namespace {

constexpr std::size_t staged_piece_bytes = 2 << 20, smallest_staged_copy = 16 << 20;
constexpr int most_staging_workers = 8;

/// One of a worker's two pieces of pinned memory: the host works on one while the bus works on the other.
struct staging_slot {
  explicit staging_slot(std::byte* pinned) : pinned(pinned) {}
  ~staging_slot() { cuda::driver().cuEventDestroy_v2(copied); }
  staging_slot(const staging_slot&) = delete;
  staging_slot& operator=(const staging_slot&) = delete;

  std::byte* pinned;
  cuda::event copied = cuda::make_event(cuda::event_without_timing);
  std::size_t offset = 0, bytes = 0;
};

}  // namespace

bool staging_area::is_worthwhile(const void* host, std::size_t bytes) {
  return bytes >= smallest_staged_copy && !ask_driver_about(host).is_known;
}

staging_area::staging_area(stream& on, std::size_t bytes)
    : on_(on),
      bytes_(bytes),
      workers_(static_cast<int>(std::min<std::size_t>(bytes / (2 * staged_piece_bytes),
                                                      std::min(os::core_count(), most_staging_workers)))) {
  const stream_order_lock lock;
  // One size for all copies, so that they all reuse one block.
  pinned_.emplace(device::cpu(), 2 * staged_piece_bytes * std::min(os::core_count(), most_staging_workers),
                  memory_kind::pinned);
  pinned_->allocate();
}

staging_area::~staging_area() {
  const stream_order_lock lock;
  pinned_.reset();
}

template <class Begin, class End>
void staging_area::run(Begin begin_piece, End end_piece) {
  std::atomic<std::size_t> next_offset = 0;
  const auto work = [&](int worker) {
    const context_scope current(on_.gpu());
    std::byte* const own = pinned_->data() + 2 * staged_piece_bytes * worker;
    std::array<staging_slot, 2> slots{staging_slot(own), staging_slot(own + staged_piece_bytes)};
    for (int turn = 0; turn == 0 || slots[0].bytes + slots[1].bytes > 0; ++turn) {
      staging_slot& slot = slots[turn % 2];
      if (slot.bytes > 0) {
        CUPRIC_DRIVER(cuEventSynchronize, slot.copied);
        end_piece(slot);
      }
      slot.offset = std::min(next_offset.fetch_add(staged_piece_bytes), bytes_);
      slot.bytes = std::min(staged_piece_bytes, bytes_ - slot.offset);
      if (slot.bytes == 0) continue;
      begin_piece(slot);
      CUPRIC_DRIVER(cuEventRecord, slot.copied, on_.native());
    }
  };
  os::run_in_parallel(workers_, work);
}

void staging_area::upload(std::byte* gpu, const std::byte* host) {
  run(
      [&](const staging_slot& slot) {
        std::memcpy(slot.pinned, host + slot.offset, slot.bytes);
        CUPRIC_DRIVER(cuMemcpyHtoDAsync_v2, gpu + slot.offset, slot.pinned, slot.bytes, on_.native());
      },
      [](const staging_slot&) {});
}

void staging_area::download(std::byte* host, const std::byte* gpu) {
  run(
      [&](const staging_slot& slot) {
        CUPRIC_DRIVER(cuMemcpyDtoHAsync_v2, slot.pinned, gpu + slot.offset, slot.bytes, on_.native());
      },
      [&](const staging_slot& slot) { std::memcpy(host + slot.offset, slot.pinned, slot.bytes); });
}

}  // namespace cupric::detail
