// Where a sparse matrix's entries are. A line is a row, or for a matrix stored by columns a column.
#pragma once

#include <atomic>
#include <mutex>

#include "backend/primitives.hpp"
#include "cupric/detail/sparse_core.hpp"
#include "cupric/error.hpp"
#include "cupric/evaluation.hpp"
#include "ops/operands.hpp"

namespace cupric::detail {

/// A pattern's entries by their diagonals, as `kernels::diagonal_layout` describes.
struct diagonal_masks {
  std::vector<std::int64_t> diagonals;
  handle masks;
};

/// It never changes, apart from what it caches. It has `lines`, `offsets` or both, in the type of `indices`.
struct sparse_pattern {
  std::int64_t line_count = 0, line_length = 0;
  /// Each entry's place in its line.
  handle indices;
  /// Each entry's line.
  handle lines;
  /// Where each line starts, and where the last one ends.
  mutable handle offsets;
  /// In entries, or -1 until it is needed.
  mutable std::atomic<std::int64_t> longest_line = -1;
  mutable std::atomic<std::int64_t> vector_products = 0;
  /// Null until a few diagonals are found to hold every entry.
  mutable std::shared_ptr<const diagonal_masks> diagonals;
  /// Guards `offsets` and `diagonals`.
  mutable std::mutex caches_in_use;

  /// For products with a vector: as stored, and transposed.
  std::array<std::shared_ptr<primitives::library_plan>, 2> plans{
      std::make_shared<primitives::library_plan>(), std::make_shared<primitives::library_plan>()};
};

namespace routines::sparse {

using cupric::sparse::format;
/// Indices of either width, for arithmetic.
using positions = expr<std::int64_t>;

positions widened(const argument& indices);
inline positions widened(const handle& indices) { return widened(pass(indices)); }
/// 0 to `count - 1`, which takes no memory.
positions counting(std::int64_t count, device place);
/// The first place where a condition holds. Waits for the device.
std::optional<std::int64_t> first_where(expr<bool> condition);
/// An expression.
handle gathered(const handle& x, const positions& at);
/// `x[at]`, to be written to.
handle selected(const handle& x, const positions& at);

/// Throws unless they are the same.
void check_one_device(device a, device b);
inline device place_of(const sparse_matrix& a) { return *a.values->place; }
inline dtype index_type_of(const sparse_matrix& a) { return a.pattern->indices->type; }

handle offsets_of(const sparse_pattern& pattern);
positions lines_of(const sparse_pattern& pattern);
positions rows_of(const sparse_matrix& a);
positions columns_of(const sparse_matrix& a);

/// Throws unless it is a matrix's shape, and it and so many entries can be indexed by that type.
void check_indexable(const shape& extents, std::int64_t entries, dtype index_type);

std::shared_ptr<sparse_pattern> make_pattern(std::int64_t line_count, std::int64_t line_length,
                                             handle indices, handle lines, handle offsets);

/// Sorts triplets that are in range, and sums those at one place. The result shares nothing with them.
sparse_matrix assemble(const handle& values, const positions& rows, const positions& columns,
                       const shape& extents, sparse_kind wanted);

/// The same matrix, sorted that way.
sparse_matrix ordered(const sparse_matrix& a, bool by_columns);
/// The entries for which `keep`, in the order of `a.values`, is true.
sparse_matrix filtered(const sparse_matrix& a, expr<bool> keep);

inline sparse_matrix transposed(sparse_matrix a) {
  a.by_columns = !a.by_columns;
  return a;
}

}  // namespace routines::sparse
}  // namespace cupric::detail
