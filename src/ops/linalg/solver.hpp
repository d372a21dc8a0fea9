// Factorisations and solves, by the primitive that suits their shape. They overwrite their matrices as LAPACK
// does, and none of their operands is empty.
#pragma once

#include "backend/primitives.hpp"
#include "ops/linalg/matrices.hpp"

namespace cupric::detail::routines::dense {

using primitives::singular_vectors;

/// The values and vectors of a decomposition. Vectors that were not asked for are null.
struct spectrum {
  /// For each matrix: zero, or how the library says that it did not converge.
  value status;
  value values;
  /// Eigenvectors, or U.
  value vectors = {};
  value vh = {};
};

namespace solver {

/// Gives the row that each row was swapped with, counted from 1.
value factor_lu(const matrices& a);
/// Here and below, the batch of `a` broadcasts to that of `b`.
void solve_lu(const matrices& a, const value& pivots, const matrices& b);
void solve_triangular(const matrices& a, primitives::solve_triangular part, const matrices& b);

/// Of the lower triangle. Gives each matrix's first pivot that is not positive, counted from 1, or 0.
value factor_cholesky(const matrices& a);

/// Leaves R in the upper triangle, and gives that many columns of Q.
value factor_qr(const matrices& a, std::int64_t columns);

/// Of matrices with at least as many rows as columns.
spectrum svd(const matrices& a, singular_vectors wanted);
spectrum eigh(const matrices& a, bool with_vectors);
/// The values are complex. A real matrix's conjugate vectors are two columns: real part, then imaginary.
spectrum eig(const matrices& a, bool with_vectors);

}  // namespace solver

inline dtype complex_type(dtype type) { return promote(type, dtype::complex64); }

}  // namespace cupric::detail::routines::dense
