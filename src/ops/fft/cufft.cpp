// Transforms on a GPU, and the plans that are kept for them.
#include <algorithm>
#include <list>
#include <mutex>

#include "base/lock.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "libs/cufft.hpp"
#include "ops/fft/batch.hpp"
#include "ops/libraries/session.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::vendor {
namespace {

/// It owns no workspace, so what it keeps on the GPU is small, and any stream may use it.
struct fft_plan {
  fft_plan(device place, const fft_batch& batch) : place(place), batch(batch) {}

  /// Returns cuFFT's status.
  int make() {
    const device_scope on(place);
    made.emplace();
    cufft::cufftSetAutoAllocation(made->native(), 0);
    std::array<long long, fft_batch::most_axes> points{};
    std::copy(batch.points.begin(), batch.points.end(), points.begin());
    // With no extents given, cuFFT takes the transforms to follow each other.
    const bool is_interleaved = batch.inner > 1;
    long long* extents = is_interleaved ? points.data() : nullptr;
    return cufft::cufftXtMakePlanMany.status(
        made->native(), batch.points.size(), points.data(), extents, batch.inner, 1,
        data_type(batch.input_type()), extents, batch.inner, 1, data_type(batch.output_type()),
        is_interleaved ? batch.inner : batch.outer, &workspace_bytes, data_type(batch.complex_type()));
  }

  const device place;
  const fft_batch batch;
  std::optional<fft::cufft_handle> made;
  std::size_t workspace_bytes = 0;
  /// Held from setting its stream and workspace until the transform is queued.
  std::mutex in_use;
};

/// Guarded by the library lock, and never destroyed: at exit cuFFT may have shut down first.
struct fft_plan_cache {
  static fft_plan_cache& get() {
    static auto& cache = *new fft_plan_cache;
    return cache;
  }

  void shrink_to(std::size_t count) { plans.resize(std::min(plans.size(), count)); }

  /// The most recently used comes first.
  std::list<std::shared_ptr<fft_plan>> plans;
  int limit = 32;
};

std::shared_ptr<fft_plan> kept_plan(device place, const fft_batch& batch) {
  const library_lock lock;
  auto& plans = fft_plan_cache::get().plans;
  const auto found = std::find_if(plans.begin(), plans.end(), [&](const auto& plan) {
    return plan->place == place && plan->batch == batch;
  });
  if (found == plans.end()) return nullptr;
  plans.splice(plans.begin(), plans, found);
  return plans.front();
}

std::shared_ptr<fft_plan> new_plan(device place, const fft_batch& batch) {
  const session on(place, "fft plan (cuFFT)");
  auto plan = std::make_shared<fft_plan>(place, batch);
  int status = plan->make();
  const library_lock lock;
  fft_plan_cache& cache = fft_plan_cache::get();
  // cuFFT's tables do not come from the pool, and it reports a lack of room for them in either way.
  if ((status == cufft::no_memory || status == cufft::internal_error) && !is_capturing()) {
    cache.shrink_to(0);
    gpu_context::of(place).pool().trim();
    status = plan->make();
  }
  if (status == cufft::invalid_size) {
    throw shape_error(concat("cuFFT cannot transform ", batch.outer * batch.inner, " arrays of shape ",
                             batch.points, "; split the batch, or pad to lengths with small prime factors"));
  }
  cufft::cufftXtMakePlanMany.check(status);
  cache.plans.push_front(plan);
  // Destroying a plan waits for the device, which a capture must not.
  if (!is_capturing()) cache.shrink_to(cache.limit);
  return plan;
}

}  // namespace

void run_cufft(const fft_batch& batch, bool inverse, const handle& input, const handle& output) {
  // A plan has one batch axis, so with axes on both sides it runs once for each outer index.
  const std::int64_t runs = batch.inner > 1 ? batch.outer : 1;
  fft_batch each = batch;
  each.outer /= runs;
  const device place = *output->place;
  std::shared_ptr<fft_plan> plan = kept_plan(place, each);
  if (!plan) plan = new_plan(place, each);
  keep_for_graph(plan);

  session on(place, "fft (cuFFT)");
  const auto* from =
      static_cast<const std::byte*>(batch.kind == fft_kind::to_real ? on.write(input) : on.read(input));
  auto* to = static_cast<std::byte*>(on.write(output));
  void* workspace = on.workspace(plan->workspace_bytes);
  const std::int64_t run_bytes = output->size / runs * byte_size(output->type);
  const int native = plan->made->native();
  const std::lock_guard turn(plan->in_use);
  cufft::cufftSetStream(native, on.stream().native());
  if (workspace) cufft::cufftSetWorkArea(native, workspace);
  for (std::int64_t run = 0; run < runs; ++run) {
    cufft::cufftXtExec(native, from + run * run_bytes, to + run * run_bytes,
                       inverse ? cufft::inverse : cufft::forward);
  }
}

}  // namespace cupric::detail::vendor

namespace cupric::fft {

int cached_plans() {
  const detail::library_lock lock;
  return static_cast<int>(detail::vendor::fft_plan_cache::get().plans.size());
}

int set_plan_limit(int most) {
  if (most < 0) throw error(detail::concat("the limit of ", most, " plans is negative; use 0 to keep none"));
  const detail::library_lock lock;
  auto& cache = detail::vendor::fft_plan_cache::get();
  cache.shrink_to(most);
  return std::exchange(cache.limit, most);
}

cufft_handle::cufft_handle() : device_(current_device()) {
  namespace cufft = detail::vendor::cufft;
  if (device_.is_cpu()) {
    throw error(
        "a cuFFT handle needs a GPU, but the current device is the CPU; check "
        "cupric::current_device().is_gpu() first");
  }
  const detail::vendor::session on(device_, nullptr);
  cufft::cufftCreate(&native_);
  if (const int status = cufft::cufftSetStream.status(native_, on.stream().native())) {
    cufft::cufftDestroy.status(native_);
    cufft::cufftSetStream.check(status);
  }
}

cufft_handle::~cufft_handle() {
  try {
    const detail::library_lock lock;
    const detail::context_scope current(detail::gpu_context::of(device_));
    detail::vendor::cufft::cufftDestroy.status(native_);
  } catch (const error&) {
    // The context is lost, and the plan with it.
  }
}

}  // namespace cupric::fft
