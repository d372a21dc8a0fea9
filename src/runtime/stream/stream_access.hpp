// Between the public streams and the library's own.
#pragma once

#include "cupric/stream.hpp"
#include "runtime/stream/stream.hpp"

namespace cupric::detail {

struct event_state;

struct stream_access {
  /// Null on the CPU.
  static stream* queue_of(const cupric::stream& given) { return given.queue_; }
  static cupric::stream handle_to(stream* queue) { return cupric::stream(queue); }
  /// Null if it has not been recorded.
  static event_state* state_of(const event& given) { return static_cast<event_state*>(given.state_.get()); }
};

}  // namespace cupric::detail
