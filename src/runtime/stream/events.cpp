#include <chrono>

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/capture.hpp"
#include "runtime/stream/faults.hpp"
#include "runtime/stream/pending_fills.hpp"
#include "runtime/stream/stream_access.hpp"

namespace cupric::detail {

struct event_state {
  struct destroyer {
    void operator()(cuda::event made) const { cuda::driver().cuEventDestroy_v2(made); }
  };

  /// Null on the CPU, which has only the time.
  gpu_context* gpu = nullptr;
  std::unique_ptr<CUevent_st, destroyer> native = {};
  std::chrono::steady_clock::time_point time = {};
  /// The capture that it was recorded in. A graph's work is in one order already, so it marks nothing.
  std::uint32_t capture = 0;

  device place() const { return gpu ? gpu->place() : device::cpu(); }
};

namespace {

/// Null if there is nothing to wait for.
const event_state* state_on_gpu(const event& given) {
  const event_state* state = stream_access::state_of(given);
  if (state != nullptr && state->capture != active_capture_number) {
    throw error(
        "an event cannot cross the edge of a capture: one recorded inside serves only there, and one "
        "recorded outside only outside; record it, or wait for it, around the graph's launch");
  }
  return state != nullptr && state->gpu != nullptr && !is_capturing() ? state : nullptr;
}

}  // namespace
}  // namespace cupric::detail

namespace cupric {

using namespace detail;

void event::record(const cupric::stream& on) {
  fill_pending_results();
  detail::stream* queue = stream_access::queue_of(on);
  gpu_context* gpu = queue ? &queue->gpu() : nullptr;
  if (!state_.get() || stream_access::state_of(*this)->gpu != gpu) state_ = event_state{gpu};
  event_state& state = *stream_access::state_of(*this);
  state.capture = active_capture_number;
  state.time = std::chrono::steady_clock::now();
  if (gpu == nullptr || is_capturing()) return;
  const context_scope current(*gpu);
  if (!state.native) state.native.reset(cuda::make_event(0));
  CUPRIC_DRIVER(cuEventRecord, state.native.get(), queue->public_native());
}

void event::synchronize() const {
  refuse_in_capture("synchronize");
  const event_state* state = state_on_gpu(*this);
  if (state == nullptr) return;
  const context_scope current(*state->gpu);
  CUPRIC_DRIVER(cuEventSynchronize, state->native.get());
  report_faults();
}

bool event::is_done() const {
  refuse_in_capture("is_done");
  const event_state* state = state_on_gpu(*this);
  if (state == nullptr) return true;
  const context_scope current(*state->gpu);
  return cuda::is_complete(state->native.get());
}

CUevent_st* event::native() const {
  const event_state* state = stream_access::state_of(*this);
  return state ? state->native.get() : nullptr;
}

void cupric::stream::wait(const event& earlier) const {
  const event_state* state = state_on_gpu(earlier);
  if (state == nullptr) return;
  // The CPU's stream is the host.
  if (queue_ == nullptr) return earlier.synchronize();
  const context_scope current(queue_->gpu());
  CUPRIC_DRIVER(cuStreamWaitEvent, queue_->public_native(), state->native.get(), 0);
}

std::chrono::duration<double> elapsed(const event& start, const event& end) {
  const event_state *first = stream_access::state_of(start), *last = stream_access::state_of(end);
  if (first == nullptr || last == nullptr)
    throw error(
        concat("elapsed got ", first ? "an end" : "a start", " that was never recorded; call record first"));
  if (first->gpu != last->gpu) {
    throw error(concat("elapsed got events of ", first->place(), " and ", last->place(),
                       ", whose clocks differ; record both on one device"));
  }
  start.synchronize();
  end.synchronize();
  if (first->gpu == nullptr) return last->time - first->time;
  const context_scope current(*first->gpu);
  return std::chrono::duration<double>(cuda::seconds_between(first->native.get(), last->native.get()));
}

}  // namespace cupric
