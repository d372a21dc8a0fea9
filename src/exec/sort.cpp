#include "exec/sort.hpp"

#include "base/lock.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "cpu/routines/sort.hpp"
#include "exec/evaluate.hpp"
#include "expr/graph/graph.hpp"
#include "gpu/routines/sort.hpp"
#include "runtime/driver/gpu_context.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::exec {
namespace {

void run_sort(const sort_job& job) {
  const device place = job.keys->place();
  if (place.is_cpu()) job.keys->will_use_on_host(false);
  const profiler::scope timed(activity::kernel, place, [&] {
    const int result_bytes = (job.sorted ? byte_size(job.type) : 0) + (job.order ? 8 : 0);
    return profiler::description{
        concat(job.order ? "argsort" : "sort", "(a)  ", job.type, '[', job.rows, ", ", job.length, ']'),
        job.rows * job.length * (byte_size(job.type) + result_bytes)};
  });
  place.is_gpu() ? gpu::sort(job) : cpu::sort(job);
  ++counters.steps_run;
}

}  // namespace

sort_result sort(handle keys, const sort_request& request) {
  const shape extents = keys->extents;
  const dtype type = keys->type;
  const device place = *keys->place;
  sort_result result;
  if (keys->size == 0 || extents[-1] == 1) {
    if (request.wants_order) result.order = stored_value(graph::filled(0, dtype::int64, extents, place));
    if (request.wants_sorted) compute({&(result.sorted = std::move(keys)), 1});
    return result;
  }
  keys = contiguous_value(std::move(keys));
  sort_job job{keys->data,
               keys->layout.offset,
               type,
               keys->size / extents[-1],
               extents[-1],
               request.descending,
               request.comparison,
               {},
               {}};
  if (request.wants_sorted) job.sorted = (result.sorted = graph::allocate(type, extents, place))->data;
  if (request.wants_order) job.order = (result.order = graph::allocate(dtype::int64, extents, place))->data;
  if (place.is_gpu()) {
    run_sort(job);
    launch_inputs inputs;
    inputs.add(job.keys->origin);
    const provenance made = inputs.after_launch(gpu_context::of(place).current_stream(), true);
    for (const auto& written : {job.sorted, job.order}) {
      if (written) written->origin = made;
    }
  } else {
    gpu::verify(job);
    run_or_record([job] {
      const library_lock lock;
      run_sort(job);
    });
  }
  return result;
}

}  // namespace cupric::detail::exec
