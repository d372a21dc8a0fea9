// Scales that keep an elimination's pivots and multipliers within their type's range. All are powers of two,
// so they round nothing.
#pragma once

#include "ops/linalg/tensor.hpp"

namespace cupric::detail::dense_ops {

/// About 1 / sqrt(largest), as in a step of Ruiz's method. It is 1 for an ordinary magnitude.
tensor equilibrating_scale(const tensor& largest);

/// For each row, as a column.
tensor row_scales(const tensor& a);

/// `a` times both scales, which broadcast to it.
tensor equilibrated(const tensor& a, const tensor& of_rows, const tensor& of_columns);

/// The libraries multiply by a pivot's reciprocal, so both must be normal numbers. So must a complex pivot's
/// square, for cuBLAS's batched routines.
tensor is_out_of_range(const tensor& pivots);

/// The least power of two that makes every subnormal number normal.
double subnormal_lift(dtype type);

}  // namespace cupric::detail::dense_ops
