// Transforms on the CPU: pocketfft, one axis at a time, on cupric's own threads.
#include <algorithm>
#include <climits>

#include "base/shapes.hpp"
#include "cpu/interpreter/strided_copy.hpp"
#include "cpu/routines/routines.hpp"
#include "cpu/thread_pool.hpp"

#define POCKETFFT_NO_MULTITHREADING
// Newer releases keep no plans by default.
#define POCKETFFT_CACHE_SIZE 16
// Older releases give aligned_alloc a size that AddressSanitizer rejects, unless they see this.
#define _LIBCPP_HAS_NO_ALIGNED_ALLOCATION
#include <pocketfft_hdronly.h>

namespace cupric::detail::cpu {
namespace {

/// pocketfft keeps its plans in static objects. Made this early, they outlast every `exit_guard`.
[[gnu::constructor(101)]] void make_plan_caches() {
  using namespace pocketfft::detail;
  const auto make = []<class Real>(Real) {
    get_plan<pocketfft_c<Real>>(1), get_plan<pocketfft_r<Real>>(1);
    get_plan<T_dct1<Real>>(2), get_plan<T_dst1<Real>>(1), get_plan<T_dcst23<Real>>(1),
        get_plan<T_dcst4<Real>>(1);
  };
  make(0.0F), make(0.0);
}

/// Lines along the middle axis of a row-major array.
struct lines {
  std::int64_t outer, points, inner;
};

template <class T>
pocketfft::stride_t byte_strides(std::int64_t extent, std::int64_t inner) {
  constexpr std::int64_t size = sizeof(T);
  return {extent * inner * size, inner * size, size};
}

/// Calls `run(outer, inner, extents)` for each task's lines, which start at those indices. The cuts depend
/// only on the shape, so any number of cores gives the same bits.
void for_each_task(const lines& all, auto run) {
  constexpr std::int64_t task_elements = 1 << 15, fewest_lines = 16;
  const std::int64_t task_lines =
      divide_up(divide_up(task_elements, all.points), fewest_lines) * fewest_lines;
  const std::int64_t inner_step = std::min(all.inner, task_lines), outer_step = task_lines / inner_step;
  const std::int64_t inner_tasks = divide_up(all.inner, inner_step);
  parallel_for(divide_up(all.outer, outer_step) * inner_tasks, [&](std::int64_t task, int /*worker*/) {
    const std::int64_t outer = task / inner_tasks * outer_step, inner = task % inner_tasks * inner_step;
    run(outer, inner,
        pocketfft::shape_t{static_cast<std::size_t>(std::min(outer_step, all.outer - outer)),
                           static_cast<std::size_t>(all.points),
                           static_cast<std::size_t>(std::min(inner_step, all.inner - inner))});
  });
}

template <class Real, class In, class Out>
void transform_lines(const lines& all, bool inverse, const In* input, Out* output) {
  constexpr bool from_real = std::is_same_v<In, Real>, to_real = std::is_same_v<Out, Real>;
  const std::int64_t halved = all.points / 2 + 1;
  const std::int64_t in_extent = to_real ? halved : all.points, out_extent = from_real ? halved : all.points;
  const auto in_strides = byte_strides<In>(in_extent, all.inner);
  const auto out_strides = byte_strides<Out>(out_extent, all.inner);

  for_each_task(all, [&](std::int64_t outer, std::int64_t inner, const pocketfft::shape_t& extents) {
    const In* from = input + outer * in_extent * all.inner + inner;
    Out* to = output + outer * out_extent * all.inner + inner;
    if constexpr (from_real) {
      pocketfft::r2c(extents, in_strides, out_strides, 1, pocketfft::FORWARD, from, to, Real{1});
    } else if constexpr (to_real) {
      pocketfft::c2r(extents, in_strides, out_strides, 1, pocketfft::BACKWARD, from, to, Real{1});
    } else {
      pocketfft::c2c(extents, in_strides, out_strides, {1}, !inverse, from, to, Real{1});
    }
  });
}

/// Transforms as many dense lines as fill whole vectors, one to a lane, and gives their number. pocketfft
/// would move them an element at a time, which takes as long as the transform.
template <class Plan, class Real>
std::int64_t cosines_in_lanes(const primitives::dct& op, const Real* input, Real* output,
                              std::int64_t lines) {
  using vector __attribute__((vector_size(16))) = Real;
  constexpr int lanes = sizeof(vector) / sizeof(Real);
  if (op.inner > 1 || lines < lanes || op.points > INT_MAX / lanes) return 0;
  const auto plan = pocketfft::detail::get_plan<Plan>(op.points);
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(op.points * sizeof(vector));
  const copy_axis down{static_cast<int>(op.points), lanes, 1}, across{lanes, 1, op.points};
  for (std::int64_t first = 0; first + lanes <= lines; first += lanes) {
    copy_2d(memory.get(), reinterpret_cast<const std::byte*>(input + first * op.points), down, across,
            sizeof(Real));
    plan->exec(reinterpret_cast<vector*>(memory.get()), static_cast<Real>(op.scale), op.is_orthogonal,
               op.type, !op.is_sine);
    copy_2d(reinterpret_cast<std::byte*>(output + first * op.points), memory.get(), reversed(down),
            reversed(across), sizeof(Real));
  }
  return lines - lines % lanes;
}

template <class Real>
void transform_by_cosines(const primitives::dct& op, const void* input, void* output) {
  using namespace pocketfft::detail;
  const auto strides = byte_strides<Real>(op.points, op.inner);
  const auto transform = op.is_sine ? pocketfft::dst<Real> : pocketfft::dct<Real>;
  const auto in_lanes = op.type == 4  ? cosines_in_lanes<T_dcst4<Real>, Real>
                        : op.type > 1 ? cosines_in_lanes<T_dcst23<Real>, Real>
                        : op.is_sine  ? cosines_in_lanes<T_dst1<Real>, Real>
                                      : cosines_in_lanes<T_dct1<Real>, Real>;
  const auto* from = static_cast<const Real*>(input);
  auto* to = static_cast<Real*>(output);
  for_each_task({op.outer, op.points, op.inner},
                [&](std::int64_t outer, std::int64_t inner, pocketfft::shape_t extents) {
                  std::int64_t first = outer * op.points * op.inner + inner;
                  const std::int64_t done = in_lanes(op, from + first, to + first, extents[0]);
                  first += done * op.points, extents[0] -= done;
                  transform(extents, strides, strides, {1}, op.type, from + first, to + first,
                            static_cast<Real>(op.scale), op.is_orthogonal, 1);
                });
}

template <class Real>
void transform_batch(const primitives::fft& batch, void* input, void* output) {
  const bool inverse = batch.inverse;
  using complex = std::complex<Real>;
  const bool is_real = batch.kind != fft_kind::complex;
  const lines last{batch.outer * checked_size(batch.points) / batch.points[-1], batch.points[-1],
                   batch.inner};
  auto* spectrum = static_cast<complex*>(batch.kind == fft_kind::to_real ? input : output);

  if (batch.kind == fft_kind::from_real)
    transform_lines<Real>(last, false, static_cast<Real*>(input), spectrum);
  if (!is_real) transform_lines<Real>(last, inverse, static_cast<complex*>(input), spectrum);
  lines along{last.outer, is_real ? last.points / 2 + 1 : last.points, last.inner};
  for (int axis = batch.points.size() - 1; axis-- > 0;) {
    along = {along.outer / batch.points[axis], batch.points[axis], along.points * along.inner};
    transform_lines<Real>(along, is_real ? batch.kind == fft_kind::to_real : inverse, spectrum, spectrum);
  }
  if (batch.kind == fft_kind::to_real)
    transform_lines<Real>(last, true, spectrum, static_cast<Real*>(output));
}

}  // namespace

void run(const primitives::fft& op, routine_call& call) {
  (op.precision == dtype::float32
       ? transform_batch<float>
       : transform_batch<double>)(op, call.input(0).first_element(), call.output(0).first_element());
}

/// Older releases scale the wrong end of an orthogonal sine transform of type 2 or 3.
bool supports(const primitives::dct& op) { return !op.is_sine || !op.is_orthogonal || op.type / 2 != 1; }

void run(const primitives::dct& op, routine_call& call) {
  (real_part(call.input(0).type) == dtype::float32
       ? transform_by_cosines<float>
       : transform_by_cosines<double>)(op, call.input(0).first_element(), call.output(0).first_element());
}

}  // namespace cupric::detail::cpu
