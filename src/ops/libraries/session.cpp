#include "ops/libraries/session.hpp"

#include "base/lock.hpp"
#include "cupric/error.hpp"
#include "exec/settle.hpp"
#include "expr/graph/graph.hpp"
#include "ops/operands.hpp"
#include "runtime/stream/capture.hpp"
#include "runtime/stream/deferred.hpp"

namespace cupric::detail::vendor {

session::session(device place, const char* route)
    : exit_guard_(place.is_gpu() ? teardown::with_statics : teardown::at_unload), place_(place) {
  if (place.is_gpu()) {
    const library_lock lock;
    gpu_context& gpu = gpu_context::of(place);
    context_.emplace(gpu);
    stream_ = &gpu.current_stream();
    gpu.pool().leave_room();
  } else {
    refuse_in_capture(route ? route : "this routine");
  }
  if (route != nullptr) timed_.emplace(route, place);
}

session::~session() {
  if (stream_ == nullptr) return;
  const library_lock lock;
  ignoring_errors([&] {
    const provenance made = inputs_.after_launch(*stream_, true);
    const auto end_loan = [&](const lent_array& lent) {
      // Again, to cover what has been queued since.
      lent.array->data->will_use(*stream_, lent.how != use::read);
      if (made.record && lent.how == use::write) lent.array->data->origin = made;
    };
    std::for_each_n(first_lent_.begin(), lent_count_, end_loan);
    std::ranges::for_each(more_lent_, end_loan);
  });
}

void* session::lend(const handle& array, use how) {
  const library_lock lock;
  const bool writes = how != use::read;
  graph::common_place(place_, array->place);
  if (writes) exec::settle_readers(*array);
  stream_ ? array->data->will_use(*stream_, writes) : array->data->will_use_on_host(writes);
  // Many routines work in place, so what is written counts as read too.
  if (how != use::scratch) inputs_.add(array->data->origin);
  (lent_count_ < first_lent_.size() ? first_lent_[lent_count_++] : more_lent_.emplace_back()) = {array, how};
  return array->first_element();
}

void* session::workspace(std::size_t bytes) { return scratch(fresh(dtype::uint8, bytes, place_)); }

kept_handle& session::library_handle(const handle_kind& kind) {
  if (!handles_) handles_.emplace(*stream_);
  return handles_->get(kind);
}

}  // namespace cupric::detail::vendor
