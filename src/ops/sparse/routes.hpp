// Sparse matrices as the primitives take them. One that is stored by columns appears as its transpose.
#pragma once

#include "exec/routines.hpp"
#include "ops/sparse/pattern.hpp"

namespace cupric::detail {

/// A CSR matrix of one triangle, with no zero on its diagonal.
struct triangular_system {
  sparse_matrix triangle;
  primitives::sparse_solve solve;
};

namespace routines::sparse {

/// Whether the libraries take its type, and its device's is installed.
inline bool suits_library(const sparse_matrix& a) {
  const dtype type = a.values->type;
  return is_floating(type) && !is_short_float(type) &&
         exec::supports(primitives::sparse_matmul{}, place_of(a), {a.values});
}

/// `a x` for such a matrix with entries, and a row-major vector or matrix that is not empty.
handle multiply_dense(const sparse_matrix& a, const handle& x, const shape& extents);

/// What a primitive of two such matrices gives, with lines of that length. Nothing if it is too large.
std::optional<sparse_matrix> combined(const primitive& op, const sparse_matrix& a, const sparse_matrix& b,
                                      std::int64_t line_length);

}  // namespace routines::sparse
}  // namespace cupric::detail
