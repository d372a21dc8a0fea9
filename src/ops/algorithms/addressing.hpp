// Reaching an array's elements by indices that are computed.
#pragma once

#include <string_view>
#include <vector>

#include "expr/graph/node.hpp"

namespace cupric::detail {

/// The array that a value is, or is a view of, through at most `levels` nodes. Otherwise null.
handle underlying_array(const handle& x, int levels = 8);

/// The same if its elements lie side by side in row-major order.
handle underlying_dense_array(const handle& x);

/// What a routine or a search gets in row-major order, with no copy if it already lies so.
handle row_major_input(const handle& x);

/// An array or expression as one run of memory, and a position in that run for each element of a result.
class flat_indexer {
 public:
  /// All start at index 0 of `source`, which is not empty.
  flat_indexer(const handle& source, const shape& extents);

  /// The source's axis follows one of the result's, from `start` on.
  void follow(int source_axis, int result_axis, std::int64_t start = 0);
  /// It takes indices that are in range and broadcast to the result.
  void set(int source_axis, const handle& indices);
  /// It takes indices of any integer type, which may be negative or out of range.
  void check_and_set(int source_axis, handle indices);

  /// int32 if that can reach all of the source and the result, since a GPU computes faster in it.
  dtype index_type() const { return index_type_; }

  handle read() const;
  /// These take a stored source, and values of its type that broadcast to the result.
  void write(handle values) const;
  /// By `add`, `maximum` or `minimum`.
  void accumulate(operation op, handle values) const;

 private:
  void add(handle values) const;
  void scatter_into(const handle& target, scatter_mode mode, handle values) const;
  bool scatters_in_one_loop(const handle& target, scatter_mode mode, const handle& values) const;
  handle position() const;
  std::pair<handle, std::int64_t> joint_index() const;
  handle is_last_write() const;
  bool needs_wide_totals() const;

  struct indexed_axis {
    handle indices;
    std::int64_t extent;
  };

  /// The source, as one flat run.
  handle memory_;
  shape source_extents_, extents_;
  axis_values source_strides_{};
  dtype index_type_;
  /// The position is an iota, plus the sum of the terms of the indexed axes.
  strided_layout iota_;
  handle terms_;
  std::vector<indexed_axis> indexed_;
  handle in_range_;
  /// The unchecked indices into a dense vector, if they are a long and dense array.
  handle dense_indices_;
};

/// Runs a scatter into a contiguous array, which the operands may read.
void scatter_now(scatter_mode mode, const handle& target, handle values, handle positions, handle wanted);

/// A new array of the values for which a condition holds, in row-major order. The condition broadcasts to
/// them. It waits for the device, and so `function` cannot be captured.
handle compacted(handle values, handle condition, std::string_view function);

}  // namespace cupric::detail
