#include "runtime/stream/deferred.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <list>

#include "base/scoped_value.hpp"
#include "base/threads/lock.hpp"
#include "base/threads/process_state.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail {
namespace {

struct doomed_object {
  std::vector<stream_mark> marks;
  any_owner object;
};

std::list<doomed_object>& doomed_objects() { return process_state<std::list<doomed_object>>(); }

bool destroy_if_due(doomed_object& doomed) {
  if (!std::all_of(doomed.marks.begin(), doomed.marks.end(), std::mem_fn(&stream_mark::is_reached)))
    return false;
  destroy_after_unlock(std::move(doomed.object));
  return true;
}

/// Not under the stream order lock, whose holder may be waiting for the callback's stream.
struct callback_faults final : fault_source {
  ~callback_faults() override { delete failure.load(); }
  bool has_fault() const override { return failure != nullptr; }
  std::exception_ptr take_fault() override {
    return *std::unique_ptr<std::exception_ptr>(failure.exchange(nullptr));
  }

  std::atomic<std::exception_ptr*> failure = nullptr;
};

struct queued_callback {
  any_owner callback;
  void (*call)(void*);
  std::shared_ptr<callback_faults> faults = std::make_shared<callback_faults>();
};

constinit thread_local bool in_callback = false;

void run_callback(void* erased) {
  const auto& queued = *static_cast<const queued_callback*>(erased);
  const scoped_value calling(in_callback, true);
  try {
    queued.call(queued.callback.get());
  } catch (...) {
    auto* failure = new std::exception_ptr(std::current_exception());
    std::exception_ptr* none = nullptr;
    if (!queued.faults->failure.compare_exchange_strong(none, failure)) delete failure;
  }
}

}  // namespace

void destroy_after(std::vector<stream_mark> marks, any_owner used) {
  const stream_order_lock lock;
  auto& waiting = doomed_objects();
  waiting.push_back({std::move(marks), std::move(used)});
  if (destroy_if_due(waiting.back())) waiting.pop_back();
  // Only the oldest, so that a long queue is not asked about again and again.
  while (!waiting.empty() && destroy_if_due(waiting.front())) waiting.pop_front();
}

void queue_callback(stream& on, any_owner callback, void (*call)(void*)) {
  auto queued = std::make_shared<queued_callback>(queued_callback{std::move(callback), call});
  const context_scope current(on.gpu());
  watch_for_faults(on, queued->faults);
  CUPRIC_DRIVER(cuLaunchHostFunc, on.native(), run_callback, queued.get());
  launch_inputs().after_launch(on, false);
  // The callback may hold arrays, which the driver's thread must not free.
  if (on.only_captures()) return keep_for_graph(std::move(queued));
  destroy_after({on.mark()}, std::move(queued));
}

bool is_in_callback() { return in_callback; }

void run_due_destructors() { doomed_objects().remove_if(destroy_if_due); }

}  // namespace cupric::detail
