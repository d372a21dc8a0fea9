#include "cupric/borrow.hpp"

#include "base/lock.hpp"
#include "cupric/error.hpp"
#include "exec/settle.hpp"
#include "expr/graph.hpp"
#include "ops/checks.hpp"
#include "runtime/gpu_context.hpp"

namespace cupric::detail {

loan::loan(const argument& array, bool writes) : writes_(writes) {
  const library_lock lock;
  array_ = graph::take(array);
  if (writes) {
    check_writable(*array_);
    exec::settle_readers(*array_);
  }
  if (array_->place->is_cpu()) return;
  gpu_context& gpu = gpu_context::of(*array_->place);
  // The borrower's own driver calls need a context on this thread.
  const context_scope current(gpu);
  stream_ = &gpu.current_stream();
  array_->data->will_use(*stream_, writes);
}

loan::~loan() {
  const library_lock lock;
  try {
    // Again, to cover whatever the borrower has queued since.
    if (stream_) array_->data->will_use(*stream_, writes_);
  } catch (const error&) {
    // The context is lost, which the next call reports.
  }
}

CUstream_st* loan::stream() const { return stream_ ? stream_->native() : nullptr; }

strides loan::strides() const { return std::span(array_->placed.strides).first(array_->extents.size()); }

bool loan::is_contiguous() const { return is_row_major(array_->extents, array_->placed); }

void* loan::first_element() const {
  return array_->data->data() + array_->placed.offset * byte_size(array_->type);
}

}  // namespace cupric::detail
