#include "ops/linalg/equilibration.hpp"

#include <cfloat>
#include <cmath>

#include "ops/linalg/tensor_storage.hpp"

namespace cupric::detail::dense_ops {

tensor equilibrating_scale(const tensor& largest) {
  const double limit = largest.type() == dtype::float32 ? 0x1p20 : 0x1p200;
  const tensor is_extreme = (largest > limit && isfinite(largest)) || (largest > 0 && largest < 1 / limit);
  return where(is_extreme, exp2(floor(-0.5 * log2(largest))), 1);
}

tensor row_scales(const tensor& a) {
  // The magnitude of a whole complex number may overflow.
  const tensor sizes = is_complex(a.type()) ? maximum(abs(real(a)), abs(imag(a))) : abs(a);
  return computed(equilibrating_scale(max(sizes, {.axis = -1, .keepdims = true})));
}

tensor equilibrated(const tensor& a, const tensor& of_rows, const tensor& of_columns) {
  // In this order, nothing overflows or underflows on the way.
  return a * maximum(of_rows, of_columns) * minimum(of_rows, of_columns);
}

tensor is_out_of_range(const tensor& pivots) {
  const tensor sizes = abs(pivots);
  const double normal = sizes.type() == dtype::float32 ? FLT_MIN : DBL_MIN,
               least = is_complex(pivots.type()) ? 8 * std::sqrt(normal) : normal;
  return !(sizes < 1 / least) || (sizes > 0 && sizes < least);
}

double subnormal_lift(dtype type) { return 1 / epsilon_of(type); }

}  // namespace cupric::detail::dense_ops
