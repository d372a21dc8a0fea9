#include "runtime/stream.hpp"

#include <algorithm>

#include "base/element_types.hpp"
#include "runtime/gpu_context.hpp"

namespace cupric::detail {

stream::stream(gpu_context& gpu) : gpu_(gpu), number_(static_cast<int>(gpu.streams().size()) + 1) {
  const context_scope current(gpu_);
  CUPRIC_DRIVER(cuStreamCreate, &native_, cuda::stream_non_blocking);
  CUPRIC_DRIVER(cuEventCreate, &event_, cuda::event_without_timing);
}

void stream::wait_for_other(const stream_mark& earlier) {
  auto known = std::find_if(already_awaited_.begin(), already_awaited_.end(),
                            [&](const stream_mark& awaited) { return awaited.on == earlier.on; });
  if (known == already_awaited_.end()) known = already_awaited_.insert(known, {earlier.on, 0});
  if (known->ticket >= earlier.ticket) return;
  const context_scope current(gpu_);
  CUPRIC_DRIVER(cuEventRecord, earlier.on->event_, earlier.on->native_);
  CUPRIC_DRIVER(cuStreamWaitEvent, native_, earlier.on->event_, 0);
  known->ticket = earlier.on->last_ticket_;
}

void stream::synchronize() {
  const context_scope current(gpu_);
  const std::uint64_t launched = launches_;
  CUPRIC_DRIVER(cuStreamSynchronize, native_);
  finished_launches_ = launched;
}

std::vector<const char*> stream::unfinished_launches() const {
  std::vector<const char*> names;
  const std::uint64_t count = std::min<std::uint64_t>(launches_ - finished_launches_, recent_.size());
  for (std::uint64_t number = launches_ - count; number < launches_; ++number)
    names.push_back(recent_[number % recent_.size()]);
  return names;
}

void stream::recover_from_fault() {
  if (arrival_counters_)
    CUPRIC_DRIVER(cuMemsetD32Async, arrival_counters_, 0, arrival_counter_count, native_);
  synchronize();
}

unsigned* stream::arrival_counters() {
  if (arrival_counters_ == nullptr) {
    const context_scope current(gpu_);
    void* counters = nullptr;
    CUPRIC_DRIVER(cuMemAlloc_v2, &counters, arrival_counter_count * sizeof(unsigned));
    CUPRIC_DRIVER(cuMemsetD32Async, counters, 0, arrival_counter_count, native_);
    arrival_counters_ = counters;
  }
  return static_cast<unsigned*>(arrival_counters_);
}

std::byte* stream::pinned_item() {
  if (pinned_item_ == nullptr) {
    const context_scope current(gpu_);
    CUPRIC_DRIVER(cuMemAllocHost_v2, &pinned_item_, sizeof(number_bytes));
  }
  return static_cast<std::byte*>(pinned_item_);
}

}  // namespace cupric::detail
