#pragma once

#include "ops/linalg/value.hpp"

namespace cupric::detail::routines::dense {

/// Column-major matrices, one after another, as LAPACK and cuSOLVER take them.
class matrices {
 public:
  /// `memory` is row-major, and holds each one's transpose.
  explicit matrices(value memory) : memory_(std::move(memory)) {}
  static matrices copy_of(const value& x);
  static matrices blank(dtype type, const shape& batch, std::int64_t rows, std::int64_t columns,
                        device place);

  const value& memory() const { return memory_; }
  const handle& node() const { return memory_.node(); }
  value elements() const { return transposed(memory_); }

  dtype type() const { return memory_.type(); }
  device place() const { return memory_.place(); }
  std::int64_t rows() const { return memory_.columns(); }
  std::int64_t columns() const { return memory_.rows(); }
  std::int64_t shorter_side() const { return std::min(rows(), columns()); }
  shape batch() const { return memory_.batch(); }
  std::int64_t count() const { return checked_size(batch()); }
  bool empty() const { return memory_.size() == 0; }

  /// A new array with `each` for each matrix.
  value per_matrix(dtype type, const shape& each = {}) const;

 private:
  value memory_;
};

/// A routine's operand. Throws, naming the routine, unless it has two axes or more, of at most 2^31 - 1.
value checked_matrices(std::string_view routine, const argument& x, dtype type);
value checked_squares(std::string_view routine, const argument& x, dtype type);

/// The `b` of `a x = b`, as matrices over both operands' batch.
class right_side {
 public:
  right_side(std::string_view routine, const shape& of_a, const value& b);

  const value& columns() const { return columns_; }
  /// Takes the axis that a vector gained off a result.
  value like_given(const value& x) const { return is_vector_ ? x.last(0) : x; }

 private:
  value columns_;
  bool is_vector_;
};

/// "the matrix", or "matrix (1, 2) of the batch".
std::string name_of_entry(const shape& batch, std::int64_t entry);

/// Computes a result, row-major. What is stored must be the caller's alone, since it may be kept.
handle finished(const value& result);

}  // namespace cupric::detail::routines::dense
