#include <algorithm>

#include "base/scoped_value.hpp"
#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/captured_work.hpp"
#include "runtime/stream/deferred.hpp"
#include "runtime/stream/faults.hpp"
#include "runtime/stream/pending_fills.hpp"
#include "runtime/stream/stream_access.hpp"

namespace cupric::detail {
namespace {

/// The streams that a call of `elapsed` has to take in.
struct stream_timing {
  device place;
  event start;
  std::vector<std::pair<cupric::stream, event>> ends;
};

constinit thread_local stream_timing* active_timing = nullptr;

bool is_timed(const cupric::stream& on) {
  return active_timing != nullptr && !is_capturing() && on.device() == active_timing->place;
}

/// The GPU whose primary context a stream is in.
gpu_context& gpu_of_stream(cuda::stream native) {
  if (native == cuda::per_thread_stream()) {
    throw error(
        "cannot borrow the per-thread default stream, which is another stream on each thread; create one "
        "with cudaStreamCreate");
  }
  const device current = current_device();
  cuda::context owner = nullptr;
  int ordinal = 0;
  {
    const context_scope some(gpu_context::of(current.is_gpu() ? current : device::gpu(0)));
    CUPRIC_DRIVER(cuStreamGetCtx, native, &owner);
    CUPRIC_DRIVER(cuCtxPushCurrent_v2, owner);
    cuda::driver().cuCtxGetDevice(&ordinal);
    CUPRIC_DRIVER(cuCtxPopCurrent_v2, &owner);
  }
  gpu_context& gpu = gpu_context::of(device::gpu(ordinal));
  if (gpu.native() == owner) return gpu;
  throw driver_error(
      "cannot borrow a stream of a context from cuCtxCreate; create it in the primary context, which "
      "cupric and the CUDA runtime share");
}

}  // namespace

std::chrono::duration<double> time_action(action_ref work) {
  refuse_in_capture("elapsed");
  run_pending_fills();
  stream_timing timing{current_device(), {}, {}};
  const cupric::stream on = current_stream();
  event end;
  // Once beforehand, so that making the event is not timed.
  end.record(on);
  timing.start.record(on);
  {
    const scoped_value timed(active_timing, &timing);
    work();
    fill_pending_results();
  }
  for (const auto& [other, its_end] : timing.ends) on.wait(its_end);
  end.record(on);
  return elapsed(timing.start, end);
}

}  // namespace cupric::detail

namespace cupric {

using namespace detail;

cupric::stream::stream(detail::stream* queue) : queue_(queue) {
  const stream_order_lock lock;
  if (queue_) ++queue_->holders;
}

cupric::stream::stream(const stream_options& options) {
  if (options.device.is_cpu()) return;
  const stream_order_lock lock;
  queue_ = &gpu_context::of(options.device).take_stream(options.priority);
}

cupric::stream cupric::stream::borrow(CUstream_st* native) {
  if (native == cuda::legacy_stream()) native = nullptr;
  const stream_order_lock lock;
  if (native == nullptr && current_device().is_cpu()) return stream(nullptr);
  stream lent(nullptr);
  lent.queue_ = &gpu_of_stream(native).borrow_stream(native);
  return lent;
}

cupric::stream::stream(const stream& other) : stream(other.queue_) {}

cupric::stream& cupric::stream::operator=(const stream& other) {
  stream copy(other);
  std::swap(queue_, copy.queue_);
  return *this;
}

cupric::stream::~stream() {
  const stream_order_lock lock;
  if (queue_) --queue_->holders;
}

device cupric::stream::device() const { return queue_ ? queue_->gpu().place() : cupric::device::cpu(); }

int cupric::stream::priority() const {
  if (queue_ == nullptr) return 0;
  const context_scope current(queue_->gpu());
  int value = 0;
  CUPRIC_DRIVER(cuStreamGetPriority, queue_->public_native(), &value);
  return value;
}

CUstream_st* cupric::stream::native() const {
  if (queue_ == nullptr) return nullptr;
  // The caller's own driver calls need a context on this thread.
  const context_scope current(queue_->gpu());
  return queue_->expose();
}

void cupric::stream::synchronize() const {
  refuse_in_capture("synchronize");
  run_pending_fills();
  if (queue_ == nullptr) return;
  queue_->synchronize(queue_->public_native());
  report_faults();
}

bool cupric::stream::is_done() const {
  refuse_in_capture("is_done");
  if (queue_ == nullptr) return true;
  const context_scope current(queue_->gpu());
  return cuda::is_idle(queue_->public_native());
}

void cupric::stream::wait(const stream& other) const {
  event so_far;
  so_far.record(other);
  wait(so_far);
}

void cupric::stream::enqueue_erased(any_owner callback, void (*call)(void*)) const {
  if (queue_ == nullptr) {
    const auto kept = std::make_shared<any_owner>(std::move(callback));
    return is_capturing() ? record_on_host([kept, call] { call(kept->get()); }) : call(kept->get());
  }
  const stream_order_lock lock;
  const stream_scope on(*this);
  queue_callback(queue_->gpu().current_stream(), std::move(callback), call);
}

cupric::stream current_stream(device on) {
  const stream_order_lock lock;
  return stream_access::handle_to(on.is_cpu() ? nullptr : &gpu_context::of(on).chosen_stream());
}

stream_scope::stream_scope(const cupric::stream& on)
    : stream_(on), choice_{stream_access::queue_of(on), chosen_streams} {
  if (choice_.on != nullptr) {
    const stream_order_lock lock;
    if (is_timed(on)) on.wait(active_timing->start);
    choice_.on->attach();
  }
  chosen_streams = &choice_;
}

stream_scope::~stream_scope() {
  chosen_streams = choice_.outer;
  if (choice_.on == nullptr) return;
  const stream_order_lock lock;
  choice_.on->detach();
  if (!is_timed(stream_)) return;
  auto& ends = active_timing->ends;
  auto known = std::find_if(ends.begin(), ends.end(), [&](const auto& end) { return end.first == stream_; });
  if (known == ends.end()) known = ends.emplace(known, stream_, event());
  ignoring_errors([&] { known->second.record(stream_); });
}

}  // namespace cupric
