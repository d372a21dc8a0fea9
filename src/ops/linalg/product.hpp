// A batch of matrix products, and the routes that run one.
#pragma once

#include <algorithm>
#include <optional>

#include "expr/graph/node.hpp"

namespace cupric::detail::vendor::dense {

/// A stored operand as matrices of lines: the left one's rows, or the right one's columns.
struct factor {
  handle array;
  std::int64_t lines = 1;
  /// In elements, and 0 along an extent of 1.
  std::int64_t between_lines = 0, along_line = 0;
  axis_values batch_strides{};
};

/// Element (i, j) of each result is the sum over line i of `left` times line j of `right`. No extent is 0.
struct product {
  /// Takes operands of at least one axis whose shapes agree, and their broadcast batch axes.
  product(handle a, handle b, const shape& batch_axes);

  dtype type() const { return left.array->type; }
  device place() const { return *left.array->place; }

  factor left, right;
  std::int64_t depth;
  /// As few axes as the strides allow, and `count` matrices in all.
  shape batch;
  std::int64_t count = 1;
};

/// How BLAS, which is column-major, reads a factor.
struct blas_form {
  /// Whether each line is one of its columns, as opposed to one of its rows.
  bool lines_are_columns;
  std::int64_t leading;
};

/// Nothing if the strides need a copy.
std::optional<blas_form> form_for_blas(const factor& x, std::int64_t depth);

/// Where a batch's matrix number `entry` starts, in elements.
std::int64_t offset_of_entry(const shape& batch, const axis_values& strides, std::int64_t entry);

/// The axis that one call of cuBLAS covers.
inline int longest_axis(const shape& batch) {
  return static_cast<int>(std::max_element(batch.begin(), batch.end()) - batch.begin());
}

// These fill a row-major result. The libraries need factors that have a `blas_form`, and return false if
// they do not take the type or the size.
bool multiply_with_cublas(const product& work, const handle& result, bool tf32);
bool multiply_with_blas(const product& work, const handle& result);
void multiply_in_tiles(const product& work, const handle& result);

/// Whether it is a large float result of a few terms each.
bool is_shallow(const product& work);
void multiply_shallow(const product& work, const handle& result);

// Under `CUPRIC_VERIFY`, these compile the kernel that a GPU would need for that route.
void verify_tiles(const product& work);
void verify_shallow(const product& work);

}  // namespace cupric::detail::vendor::dense
