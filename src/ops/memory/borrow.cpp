#include "cupric/borrow.hpp"

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "cupric/error.hpp"
#include "exec/settle.hpp"
#include "ops/operands.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/stream/deferred.hpp"
#include "runtime/stream/stream_access.hpp"

namespace cupric::detail {
namespace {

/// Keeps a stream attached, so that a borrowed one is where the loan's work goes.
class attached_stream {
 public:
  explicit attached_stream(const cupric::stream& on) : on_(on) {
    const stream_order_lock lock;
    stream_access::queue_of(on_)->attach();
  }
  ~attached_stream() {
    const stream_order_lock lock;
    stream_access::queue_of(on_)->detach();
  }
  attached_stream(const attached_stream&) = delete;
  attached_stream& operator=(const attached_stream&) = delete;

 private:
  cupric::stream on_;
};

}  // namespace

loan::loan(const argument& array, bool writes) : writes_(writes) {
  take(array);
  array_->place->is_gpu() ? lend_on(gpu_context::of(*array_->place).current_stream()) : lend_to_host();
}

loan::loan(const argument& array, bool writes, const cupric::stream& on) : writes_(writes) {
  take(array);
  detail::stream* queue = stream_access::queue_of(on);
  // Any GPU's stream can reach pinned and managed memory.
  if (on.device() != *array_->place && array_->data()->kind() == memory_kind::ordinary) {
    throw error(concat("cannot borrow an array of ", *array_->place, " on a stream of ", on.device(),
                       "; move it there with to(), or use a stream of its own device"));
  }
  if (queue == nullptr) {
    lend_to_host();
    return;
  }
  chosen_stream_ = std::make_unique<attached_stream>(on);
  lend_on(is_capturing() ? queue->gpu().current_stream() : *queue);
}

loan::loan(const argument& array, bool writes, for_host) : writes_(writes) {
  take(array);
  if (array_->place->is_gpu() && array_->data()->kind() != memory_kind::managed) {
    throw error(concat("the host cannot reach an array in the ordinary memory of ", *array_->place,
                       "; make it with cupric::managed, or copy it with to_vector()"));
  }
  lend_to_host();
}

void loan::take(const argument& array) {
  array_ = graph::take(array);
  if (writes_) check_writable(*array_);
}

void loan::allow_writes(detail::stream* on) {
  if (writes_) write_loan_ = std::make_unique<exec::write_loan>(*array_, on);
}

void loan::lend_on(detail::stream& on) {
  allow_writes(&on);
  // The borrower's own driver calls need a context on this thread.
  const context_scope current(on.gpu());
  array_->data()->expose();
  const stream_order_lock lock;
  array_->data()->will_use(on, writes_, bytes_ordered(*array_, on));
  stream_ = &on;
}

void loan::lend_to_host() {
  refuse_in_capture("lending memory to the host");
  if (array_->size == 0) return;
  allow_writes(nullptr);
  array_->data()->will_use_on_host(writes_, bytes_reached(*array_));
}

loan::~loan() {
  if (!stream_) return;
  const stream_order_lock lock;
  // Again, to cover whatever the borrower has queued since.
  ignoring_errors([&] { array_->data()->will_use(*stream_, writes_, bytes_ordered(*array_, *stream_)); });
}

CUstream_st* loan::stream() const {
  return stream_ ? (stream_->expose(), stream_->native_ahead_of_queue()) : nullptr;
}

strides loan::strides() const { return std::span(array_->layout().strides).first(array_->extents.size()); }

bool loan::is_contiguous() const { return is_row_major(array_->extents, array_->layout()); }

void* loan::first_element() const { return array_->first_element(); }

}  // namespace cupric::detail
