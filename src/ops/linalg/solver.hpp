// The routines that LAPACK and cuSOLVER share. They overwrite their matrices as those libraries do, and
// none of their operands is empty.
#pragma once

#include "ops/linalg/matrices.hpp"

namespace cupric::detail::vendor::dense {

enum class reading { as_is, transposed, adjoint };

struct triangle {
  bool lower;
  reading read = reading::as_is;
  bool unit_diagonal = false;
};

enum class singular_vectors { none, thin, full };

/// The values and vectors of a decomposition. Vectors that were not asked for are null.
struct spectrum {
  /// For each matrix: zero, or how the library says that it did not converge.
  value status;
  value values;
  /// Eigenvectors, or U.
  value vectors = {};
  value vh = {};
};

class solver {
 public:
  /// Gives the row that each row was swapped with, counted from 1.
  virtual value factor_lu(const matrices& a) const = 0;
  /// Here and below, the batch of `a` broadcasts to that of `b`.
  virtual void solve_lu(const matrices& a, const value& pivots, const matrices& b) const = 0;
  virtual void solve_triangular(const matrices& a, triangle part, const matrices& b) const = 0;

  /// Of the lower triangle. Gives each matrix's first pivot that is not positive, counted from 1, or 0.
  virtual value factor_cholesky(const matrices& a) const = 0;

  /// Leaves R in the upper triangle, and gives that many columns of Q.
  virtual value factor_qr(const matrices& a, std::int64_t columns) const = 0;

  /// Of matrices with at least as many rows as columns.
  virtual spectrum svd(const matrices& a, singular_vectors wanted) const = 0;
  virtual spectrum eigh(const matrices& a, bool with_vectors) const = 0;
  /// The values are complex. A real matrix's conjugate vectors are two columns: real part, then imaginary.
  virtual spectrum eig(const matrices& a, bool with_vectors) const = 0;

 protected:
  ~solver() = default;
};

const solver& lapack_solver();
const solver& cusolver_solver();

inline const solver& solver_for(device place) { return place.is_cpu() ? lapack_solver() : cusolver_solver(); }

/// What the libraries turn into that many columns of Q: the reflectors that `geqrf` left in `a`.
matrices room_for_q(const matrices& a, std::int64_t columns);

inline dtype complex_type(dtype type) { return promote(type, dtype::complex64); }

}  // namespace cupric::detail::vendor::dense
