// What happens on the host once streams have got far enough: callbacks, and letting go of what they used.
#pragma once

#include <vector>

#include "cupric/detail/erased.hpp"
#include "cupric/error.hpp"
#include "runtime/stream/stream.hpp"

namespace cupric::detail {

/// Destroys it outside the stream order lock: now if the marks have been reached, or else at a later wait or
/// call of this function. Never blocks.
void destroy_after(std::vector<stream_mark> marks, any_owner used);

/// Queues a call on one of the driver's threads.
void queue_callback(stream& on, any_owner callback, void (*call)(void*));
bool is_in_callback();

/// Call it under the stream order lock.
void run_due_destructors();

/// For destructors. If the driver has shut down or the context is lost, what they would have given back
/// went with it, and the next call says so.
template <class Action>
void ignoring_errors(Action action) noexcept {
  try {
    action();
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace cupric::detail
