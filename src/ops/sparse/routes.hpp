// What the libraries do for sparse matrices. Unless it says otherwise, each function takes matrices that have
// entries, are stored by rows, and have one element type for which `is_library_type` holds.
#pragma once

#include "ops/sparse/pattern.hpp"

namespace cupric::detail {

struct triangular_plan;

/// A CSR matrix of one triangle, with no zero on its diagonal.
struct triangular_system {
  sparse_matrix triangle;
  bool lower = true;
  /// Only on a GPU.
  std::shared_ptr<triangular_plan> plan;
};

namespace vendor::sparse {

constexpr bool is_library_type(dtype type) { return is_floating(type) && !is_short_float(type); }

/// Whether it has such a type, and its device's library is installed.
bool suits_library(const sparse_matrix& a);

/// `y = a x`, for row-major vectors or matrices that are not empty. `a` may be stored either way.
void multiply_with_cusparse(const sparse_matrix& a, const handle& x, const handle& y);
void multiply_with_eigen(const sparse_matrix& a, const handle& x, const handle& y);

/// The first time, it waits for the device, or in a capture says no.
bool has_many_short_rows(const sparse_matrix& a);
/// `y = a x` on a GPU, for such a matrix and a vector.
void multiply_short_rows(const sparse_matrix& a, const handle& x, const handle& y);
/// Under `CUPRIC_VERIFY`, compiles the kernel that a GPU would need.
void verify_short_rows(const sparse_matrix& a);

/// Counts a product of such a matrix. After enough of them it looks for diagonals, which waits for the
/// device.
std::shared_ptr<const diagonal_masks> diagonals_for_product(const sparse_pattern& pattern);
/// Gives the same bits as `multiply_short_rows`.
void multiply_diagonals(const sparse_matrix& a, const diagonal_masks& found, const handle& x,
                        const handle& y);
void verify_diagonals(const sparse_matrix& a, const diagonal_masks& found);

// These take 32-bit indices only.

/// Nothing if cuSPARSE finds it too large.
std::optional<sparse_matrix> product_with_cusparse(const sparse_matrix& a, const sparse_matrix& b);
sparse_matrix product_with_eigen(const sparse_matrix& a, const sparse_matrix& b);
/// These take either order.
sparse_matrix sum_with_cusparse(const sparse_matrix& a, const sparse_matrix& b);
sparse_matrix sum_with_eigen(const sparse_matrix& a, const sparse_matrix& b);
sparse_matrix reorder_with_cusparse(const sparse_matrix& a);
sparse_matrix reorder_with_eigen(const sparse_matrix& a);

std::shared_ptr<triangular_plan> analyse_with_cusparse(const triangular_system& system);
void solve_with_cusparse(const triangular_system& system, const handle& b, const handle& x);
/// `x` starts as the right-hand sides.
void solve_with_eigen(const triangular_system& system, const handle& x);

}  // namespace vendor::sparse
}  // namespace cupric::detail
