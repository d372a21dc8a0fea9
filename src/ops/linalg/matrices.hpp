#pragma once

#include "device/kernels/linalg/small_lu_layout.cuh"
#include "ops/linalg/tensor.hpp"

namespace cupric::detail::dense_ops {

/// Column-major matrices, one after another, as LAPACK and cuSOLVER take them.
class matrices {
 public:
  /// `memory` is row-major, and holds each one's transpose.
  explicit matrices(tensor memory) : memory_(std::move(memory)) {}
  static matrices copy_of(const tensor& x) { return matrices(scratch_copy(transposed(x), x.type())); }
  static matrices blank(dtype type, const shape& batch, std::int64_t rows, std::int64_t columns,
                        device place) {
    return matrices(graph::allocate(type, with_batch(batch, {columns, rows}), place));
  }

  const tensor& memory() const { return memory_; }
  const handle& node() const { return memory_.node(); }
  tensor elements() const { return transposed(memory_); }

  dtype type() const { return memory_.type(); }
  device place() const { return memory_.place(); }
  std::int64_t rows() const { return memory_.columns(); }
  std::int64_t columns() const { return memory_.rows(); }
  std::int64_t shorter_side() const { return std::min(rows(), columns()); }
  shape batch() const { return memory_.batch(); }
  std::int64_t count() const { return checked_size(batch()); }
  bool empty() const { return memory_.size() == 0; }

  /// A new array with `each` for each matrix.
  tensor per_matrix(dtype type, const shape& each = {}) const {
    return graph::allocate(type, with_batch(batch(), each), place());
  }

 private:
  tensor memory_;
};

/// A routine's operand. Throws, naming the routine, unless it has two axes or more, of at most 2^31 - 1.
tensor checked_matrices(std::string_view routine, const argument& x, dtype type);
tensor checked_squares(std::string_view routine, const argument& x, dtype type);

/// The `b` of `a x = b`, as matrices over both operands' batch.
class right_side {
 public:
  right_side(std::string_view routine, const shape& of_a, const tensor& b);

  const tensor& columns() const { return columns_; }
  /// Takes the axis that a vector gained off a result.
  tensor like_given(const tensor& x) const { return is_vector_ ? x.last(0) : x; }

 private:
  tensor columns_;
  bool is_vector_;
};

/// "the matrix", or "matrix (1, 2) of the batch".
std::string name_of_entry(const shape& batch, std::int64_t entry);

/// Computes a result, row-major. What is stored must be the caller's alone, since it may be kept.
handle to_result(const tensor& result);

/// The batched routines give a matrix about one block, so it takes many of them to fill the GPU.
inline bool suits_batching(const matrices& x) {
  return x.count() > 1 && std::max(x.rows(), x.columns()) <= std::min<std::int64_t>(32 * x.count(), 512);
}

/// Whether a GPU's own kernels should factor these matrices, or solve for these right sides.
inline bool suits_small_lu(const matrices& x) {
  return x.rows() <= kernels::max_small_lu_rows &&
         (x.columns() <= kernels::max_small_lu_rows || suits_batching(x));
}

/// With partial pivoting, as LAPACK leaves them.
struct lu_factors {
  explicit lu_factors(const tensor& a, bool may_batch = true);

  /// Of U.
  tensor diagonal() const { return dense_ops::diagonal(packed.memory()); }

  tensor matrix;
  /// L below the diagonal, and U from it up.
  matrices packed;
  /// The row that each row was swapped with, counted from 1.
  tensor pivots;
};

}  // namespace cupric::detail::dense_ops
