#include "cupric/memory.hpp"

#include "base/text.hpp"
#include "base/threads/lock.hpp"
#include "cupric/error.hpp"
#include "expr/graph/graph.hpp"
#include "runtime/driver/devices.hpp"
#include "runtime/driver/gpu_context.hpp"

namespace cupric::detail {
namespace {

/// Calls `apply_hint` with the span of a managed array's memory, if the device can take hints about it.
template <class Hint>
void hint_about_managed(const char* function, const argument& x, device about, Hint apply_hint) {
  const handle array = graph::take(x);
  const stream_order_lock lock;
  if (array->place->is_cpu() || array->size == 0) return;
  if (array->data()->kind() != memory_kind::managed) {
    throw error(concat(function, " needs a managed array, but this one of shape ", array->extents,
                       " is in the ordinary memory of ", *array->place, "; make it with cupric::managed"));
  }
  gpu_context& gpu = gpu_context::of(*array->place);
  // Under Windows and on Jetson, managed memory moves whole, at each launch.
  if (gpu.attribute(cuda::attribute_concurrent_managed_access) == 0) return;
  const context_scope current(gpu);
  const byte_range part = bytes_reached(*array);
  apply_hint(*array->data(), part, about.is_cpu() ? cuda::cpu_ordinal : ordinal_of(about));
}

}  // namespace

handle make_special(dtype type, const shape& extents, memory_kind wanted) {
  const device current = current_device();
  if (current.is_gpu()) gpu_context::of(current);
  const device place = wanted == memory_kind::pinned ? device::cpu() : current;
  const bool has_gpu = wanted == memory_kind::pinned ? !gpu_context::all_open().empty() : current.is_gpu();
  const std::size_t bytes = graph::storage_for(type, checked_size(extents), place)->bytes();
  auto data = storage_ptr::make(place, bytes, has_gpu ? wanted : memory_kind::ordinary);
  data->allocate();
  return graph::stored(std::move(data), type, extents, row_major(extents));
}

memory_kind memory_kind_of(const argument& x) { return graph::take(x)->data()->kind(); }

void prefetch_managed(const argument& x, device target) {
  // The driver cannot capture it, and it is only a hint.
  if (is_capturing()) return;
  hint_about_managed("prefetch", x, target, [](storage& data, byte_range part, int ordinal) {
    stream& on = gpu_context::of(data.place()).current_stream();
    // As a write, so that the host waits for the move before it reads.
    data.will_use(on, true, part);
    CUPRIC_DRIVER(cuMemPrefetchAsync, data.data() + part.first, part.end - part.first, ordinal, on.native());
  });
}

void advise_managed(const argument& x, advice expected, device about) {
  hint_about_managed("advise", x, about, [&](storage& data, byte_range part, int ordinal) {
    CUPRIC_DRIVER(cuMemAdvise, data.data() + part.first, part.end - part.first, static_cast<int>(expected),
                  ordinal);
  });
}

}  // namespace cupric::detail
