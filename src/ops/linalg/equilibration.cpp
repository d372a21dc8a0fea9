#include "ops/linalg/equilibration.hpp"

#include <cfloat>
#include <cmath>

#include "ops/linalg/tensor_storage.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::dense_ops {
namespace {

double least_pivot(dtype type) {
  return is_complex(type) ? 8 * std::sqrt(least_normal(type)) : least_normal(type);
}

/// The magnitude of a whole complex number may overflow.
tensor larger_part(const tensor& x) {
  return is_complex(x.type()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
}

tensor is_within(const tensor& pivots, double least) {
  return least <= abs(pivots) && abs(pivots) < 1 / least;
}

tensor any_of_each(const tensor& flags) { return sum(flags, {.axis = -1}); }

/// For each pivot. Recent OpenBLAS leaves the column below a subnormal one undivided.
tensor may_have_been_skipped(const lu_factors& lu) {
  const std::int64_t steps = lu.packed.shorter_side();
  const tensor is_multiplier =
      diagonal_offsets(lu.packed.rows(), steps) < 0 && !equal(lu.packed.elements().last(slice(steps)), 0);
  return abs(lu.diagonal()) < least_normal(lu.packed.type()) && sum(is_multiplier, {.axis = -2});
}

}  // namespace

tensor is_extreme(const tensor& x) {
  const tensor size = larger_part(x);
  const double limit = size.type() == dtype::float32 ? 0x1p20 : 0x1p200;
  return (size > limit && isfinite(size)) || (size > 0 && size < 1 / limit);
}

tensor equilibrating_scale(const tensor& largest) {
  return where(is_extreme(largest), exp2(floor(-0.5 * log2(largest))), 1);
}

tensor row_scales(const tensor& a) {
  return computed(equilibrating_scale(max(larger_part(a), {.axis = -1, .keepdims = true})));
}

tensor equilibrated(const tensor& a, const tensor& of_rows, const tensor& of_columns) {
  // In this order, nothing overflows or underflows on the way.
  return a * maximum(of_rows, of_columns) * minimum(of_rows, of_columns);
}

tensor is_out_of_range(const tensor& pivots) {
  return !is_within(pivots, least_pivot(pivots.type())) && !equal(pivots, 0);
}

tensor scale_into_range(const tensor& pivots) {
  const double least = std::log2(least_pivot(pivots.type())) + 2;
  const tensor exponent = floor(log2(larger_part(pivots)));
  return where(isfinite(exponent), exp2(minimum(maximum(exponent, least), -least) - exponent), 1);
}

tensor is_suspect(const tensor& pivots) {
  const double spread = least_normal(pivots.type()) * subnormal_lift(pivots.type());
  const tensor sizes = abs(pivots);
  return !is_within(pivots, least_pivot(pivots.type())) ||
         sizes < max(sizes, {.axis = -1, .keepdims = true}) * spread;
}

tensor improves_on(const lu_factors& scaled, const lu_factors& plain, const tensor& a) {
  const auto has_failed = [&](const lu_factors& lu) {
    return any_of_each(!is_within(lu.diagonal(), least_normal(a.type())));
  };
  const tensor loses_a_pivot =
      any_of_each(equal(scaled.diagonal(), 0)) &&
      !any_of_each(equal(plain.diagonal(), 0) || !isfinite(plain.diagonal()) || may_have_been_skipped(plain));
  return computed(any_of_each(is_suspect(plain.diagonal())) && (!has_failed(scaled) || has_failed(plain)) &&
                  !loses_a_pivot && !sum(!isfinite(a), {.axis = {-2, -1}}));
}

lu_factors chosen_factors(const tensor& is_first, const lu_factors& first, const lu_factors& second) {
  lu_factors chosen = first;
  chosen.matrix = where(is_first.last(newaxis, newaxis), first.matrix, second.matrix);
  chosen.packed = matrices(
      computed(where(is_first.last(newaxis, newaxis), first.packed.memory(), second.packed.memory())));
  chosen.pivots = computed(where(is_first.last(newaxis), first.pivots, second.pivots));
  const matrices& packed = chosen.packed;
  const bool was_batched_by_cublas =
      packed.place().is_gpu() && chosen.pivots.type() == dtype::int32 && !suits_small_lu(packed);
  if (was_batched_by_cublas && is_complex(packed.type()) && !is_capturing() &&
      first_true(is_out_of_range(chosen.diagonal()) && isfinite(chosen.diagonal())))
    return lu_factors(chosen.matrix, false);
  return chosen;
}

double least_normal(dtype type) { return real_part(type) == dtype::float32 ? FLT_MIN : DBL_MIN; }

double subnormal_lift(dtype type) { return 1 / epsilon_of(type); }

}  // namespace cupric::detail::dense_ops
