#include "ops/linalg/matrices.hpp"

#include "backend/matrix_batch.hpp"
#include "base/text.hpp"
#include "cupric/error.hpp"
#include "exec/routines.hpp"

namespace cupric::detail::dense_ops {

tensor checked_matrices(std::string_view routine, const argument& x, dtype type) {
  tensor operand(x, type);
  if (operand.rank() < 2)
    throw shape_error(
        concat(routine, " needs a matrix or a batch of them, not shape ", operand.extents(), "; reshape it"));
  size_for(routine, std::max(operand.rows(), operand.columns()));
  return operand;
}

tensor checked_squares(std::string_view routine, const argument& x, dtype type) {
  tensor operand = checked_matrices(routine, x, type);
  if (operand.rows() != operand.columns())
    throw shape_error(concat(routine, " needs square matrices, but the last two axes of shape ",
                             operand.extents(), " differ"));
  return operand;
}

right_side::right_side(std::string_view routine, const shape& of_a, const tensor& b)
    : is_vector_(b.rank() == 1) {
  const auto refuse = [&](std::string_view cure) {
    throw shape_error(concat(routine, " cannot take a matrix of shape ", of_a, " with a right side of shape ",
                             b.extents(), "; ", cure));
  };
  const tensor given = is_vector_ ? b.last(newaxis) : b;
  if (given.rank() < 2 || given.rows() != of_a[-2])
    refuse(concat("give a vector of ", of_a[-2], " elements, or matrices of ", of_a[-2], " rows"));
  size_for(routine, given.columns());
  shape batch = std::span(of_a.begin(), of_a.end() - 2);
  try {
    batch = broadcast_shapes(batch, given.batch());
  } catch (const shape_error&) {
    refuse("the axes before the last two must match from the right, or be 1");
  }
  columns_ = broadcast(given, with_batch(batch, {given.rows(), given.columns()}));
}

std::string name_of_entry(const shape& batch, std::int64_t entry) {
  if (batch.empty()) return "the matrix";
  shape index = batch;
  for (int axis = batch.size(); axis-- > 0; entry /= batch[axis]) index[axis] = entry % batch[axis];
  return concat("matrix ", batch.size() == 1 ? to_text(index[0]) : to_text(index), " of the batch");
}

handle to_result(const tensor& result) {
  const node& x = *result.node();
  const bool fills_storage = x.is_array() && is_row_major(x.extents, x.layout()) &&
                             x.data()->bytes() == static_cast<std::size_t>(x.size) * byte_size(x.type);
  return fills_storage ? result.node() : scratch_copy(result, result.type());
}

lu_factors::lu_factors(const tensor& a, bool may_batch) : matrix(a), packed(matrices::copy_of(a)) {
  const bool is_square = a.rows() == a.columns(), small = is_square && suits_small_lu(packed);
  const bool batched = packed.empty() || small || (may_batch && is_square && suits_batching(packed));
  pivots = packed.per_matrix(batched ? dtype::int32 : dtype::int64, packed.shorter_side());
  if (!packed.empty()) exec::run_routine(primitives::lu{batched, small}, {}, {packed.node(), pivots.node()});
}

}  // namespace cupric::detail::dense_ops
