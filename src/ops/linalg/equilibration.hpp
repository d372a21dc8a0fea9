// Scales that keep an elimination's pivots and multipliers within their type's range. They are powers of two,
// so they round nothing, but they may make a small element underflow. So a matrix is first factored as it is,
// and keeps those factors unless the scaled ones are better.
#pragma once

#include "ops/linalg/matrices.hpp"

namespace cupric::detail::dense_ops {

/// For each element: whether it is large or small enough to be worth scaling.
tensor is_extreme(const tensor& x);

/// About 1 / sqrt(largest), as in a step of Ruiz's method. It is 1 unless that is extreme.
tensor equilibrating_scale(const tensor& largest);

/// That scale for each row of `a`, as a column.
tensor row_scales(const tensor& a);

/// `a` times both scales, which broadcast to it.
tensor equilibrated(const tensor& a, const tensor& of_rows, const tensor& of_columns);

/// The libraries multiply by a pivot's reciprocal, so both must be normal numbers. So must a complex pivot's
/// square, for cuBLAS's batched routines.
tensor is_out_of_range(const tensor& pivots);

/// For each pivot, the scale nearest to 1 that puts it well within that range.
tensor scale_into_range(const tensor& pivots);

/// For each pivot: whether it is out of range, or so far below the largest that a multiplier may have
/// underflowed.
tensor is_suspect(const tensor& pivots);

/// For each matrix of `a`: whether the factors of its scaled form should replace its own.
tensor improves_on(const lu_factors& scaled, const lu_factors& plain, const tensor& a);

/// For each matrix, one or the other's factors. If cuBLAS's batched routine may have lost some, the matrices
/// are factored again in turn.
lu_factors chosen_factors(const tensor& is_first, const lu_factors& first, const lu_factors& second);

/// Of float or double, or their complex types.
double least_normal(dtype type);

/// The least power of two that makes every subnormal number normal.
double subnormal_lift(dtype type);

}  // namespace cupric::detail::dense_ops
