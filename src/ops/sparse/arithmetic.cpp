// Sums and products. Each goes to a library if that takes its types, and is otherwise array operations.
#include <climits>

#include "base/text.hpp"
#include "cupric/indexing.hpp"
#include "cupric/joining.hpp"
#include "cupric/manipulation.hpp"
#include "cupric/scans.hpp"
#include "cupric/sorting.hpp"
#include "ops/sparse/routes.hpp"
#include "runtime/stream/capture.hpp"

namespace cupric::detail::routines::sparse {
namespace {

/// In the types that a result of that kind is computed in, and as it was sorted.
sparse_matrix computable(const sparse_matrix& a, sparse_kind result) {
  const format as_it_is = a.pattern->lines.get() ? format::coo : a.by_columns ? format::csc : format::csr;
  return sparse_as(a, {arithmetic_type(result.type), result.index_type, as_it_is});
}

sparse_matrix assembled_as(const handle& values, const positions& rows, const positions& columns,
                           const shape& extents, sparse_kind wanted) {
  return sparse_as(assemble(values, rows, columns, extents, {values->type, wanted.index_type, wanted.format}),
                   wanted);
}

handle times(const handle& a, const handle& b) {
  return apply(operation::multiply, a->type, {pass(a), pass(b)});
}

void check_inner_extents(const shape& left, const shape& right) {
  if (left[-1] == right[0]) return;
  throw shape_error(concat("cannot multiply shapes ", left, " and ", right, ": the inner extents are ",
                           left[-1], " and ", right[0], "; they must be equal"));
}

/// `x` is a vector or a matrix of the type of `a`.
handle times_dense(const sparse_matrix& a, handle x) {
  const dtype type = x->type;
  const device place = place_of(a);
  shape extents = x->extents;
  extents[0] = shape_of(a)[0];
  if (a.values->size == 0 || x->size == 0) return make_full(type, extents, place, false);
  if (suits_library(a)) return multiply_dense(a, contiguous(pass(std::move(x)), type), extents);
  handle y = make_full(type, extents, place, false);
  const handle factors = extents.size() == 1 ? handle(a.values) : expanded(pass(a.values), 1);
  add_selected(pass(selected(y, rows_of(a))), pass(times(factors, gathered(x, columns_of(a)))));
  return y;
}

/// Lists every product of two entries, and lets assembly sum them. `ends` counts those up to each entry of
/// `a`.
sparse_matrix product_by_expanding(const sparse_matrix& a, const sparse_matrix& b, const positions& ends,
                                   std::int64_t count, sparse_kind wanted) {
  const positions term = counting(count, place_of(a));
  const positions left = eval(searchsorted(ends, term, {.side = side::right}));
  const positions row_ends = widened(offsets_of(*b.pattern))(slice(1, {}));
  const positions right = eval(take(row_ends, take(columns_of(a), left)) + term - take(ends, left));
  return assembled_as(times(gathered(a.values, left), gathered(b.values, right)),
                      take(eval(rows_of(a)), left), take(columns_of(b), right),
                      {shape_of(a)[0], shape_of(b)[1]}, wanted);
}

}  // namespace
}  // namespace cupric::detail::routines::sparse

namespace cupric::detail {

handle sparse_dense_product(const sparse_matrix& a, const argument& x, dtype type, bool dense_first) {
  using namespace routines;
  using namespace routines::sparse;
  handle dense = convert(x, arithmetic_type(type));
  const shape extents = dense->extents;
  if (extents.size() != 1 && extents.size() != 2) {
    throw shape_error(concat("cannot multiply a sparse matrix of shape ", shape_of(a), " and shape ", extents,
                             "; the dense operand must be a vector or a matrix"));
  }
  dense_first ? check_inner_extents(extents, shape_of(a)) : check_inner_extents(shape_of(a), extents);
  check_one_device(place_of(a), *dense->place);
  const sparse_matrix left = computable(dense_first ? transposed(a) : a, {type, index_type_of(a), {}});
  const bool turns = dense_first && extents.size() == 2;
  if (turns) dense = permuted(pass(std::move(dense)), {1, 0});
  handle product = times_dense(left, std::move(dense));
  if (turns) product = permuted(pass(product), {1, 0});
  return contiguous(pass(std::move(product)), type);
}

sparse_matrix sparse_sum(const sparse_matrix& a, const sparse_matrix& b, sparse_kind wanted) {
  using namespace routines;
  using namespace routines::sparse;
  if (shape_of(a) != shape_of(b)) {
    throw shape_error(concat("cannot add sparse matrices of shapes ", shape_of(a), " and ", shape_of(b),
                             "; they must be equal"));
  }
  check_one_device(place_of(a), place_of(b));
  if (a.pattern == b.pattern && a.by_columns == b.by_columns) {
    const handle sum = apply(operation::add, wanted.type, {pass(a.values), pass(b.values)});
    return sparse_as(sparse_with_values(a, pass(sum)), wanted);
  }
  const sparse_matrix left = computable(a, wanted), right = computable(b, wanted);
  const std::int64_t fewer = std::min(a.values->size, b.values->size), both = a.values->size + b.values->size;
  if (wanted.index_type == dtype::int32 && wanted.format != format::coo && fewer > 0 && both <= INT_MAX &&
      suits_library(left)) {
    const std::int64_t length = left.pattern->line_length;
    return sparse_as(*combined(primitives::sparse_sum{length}, left, ordered(right, left.by_columns), length),
                     wanted);
  }
  return assembled_as(joined(std::array{pass(left.values), pass(right.values)}, 0, false),
                      cupric::concat({rows_of(a), rows_of(b)}),
                      cupric::concat({columns_of(a), columns_of(b)}), shape_of(a), wanted);
}

sparse_matrix sparse_product(const sparse_matrix& a, const sparse_matrix& b, sparse_kind wanted) {
  using namespace routines::sparse;
  check_inner_extents(shape_of(a), shape_of(b));
  check_one_device(place_of(a), place_of(b));
  refuse_in_capture("the product of two sparse matrices");
  const sparse_matrix left = ordered(computable(a, wanted), false),
                      right = ordered(computable(b, wanted), false);
  const positions offsets = widened(offsets_of(*right.pattern));
  const positions terms = take(offsets(slice(1, {})) - offsets(slice({}, -1)), columns_of(left));
  const std::int64_t count = sum(terms).item();
  if (wanted.index_type == dtype::int32 && count > 0 && suits_library(left)) {
    const primitives::sparse_product op{left.pattern->line_length, right.pattern->line_length, count};
    if (auto product = combined(op, left, right, op.columns)) return sparse_as(*std::move(product), wanted);
  }
  return product_by_expanding(left, right, eval(cumulative_sum(terms)), count, wanted);
}

sparse_matrix sparse_kron(const sparse_matrix& a, const sparse_matrix& b, sparse_kind wanted) {
  using namespace routines;
  using namespace routines::sparse;
  check_one_device(place_of(a), place_of(b));
  const shape outer = shape_of(a), inner = shape_of(b);
  const shape extents{checked_size({outer[0], inner[0]}), checked_size({outer[1], inner[1]})};
  const std::int64_t count = checked_size({a.values->size, b.values->size});
  check_indexable(extents, count, wanted.index_type);
  const auto combined = [&](const positions& block, std::int64_t extent, const positions& within) {
    return reshape(expand_dims(eval(block), 1) * extent + eval(within), count);
  };
  const handle values =
      apply(operation::multiply, wanted.type, {pass(expanded(pass(a.values), 1)), pass(b.values)});
  return assemble(reshaped(pass(values), count), combined(rows_of(a), inner[0], rows_of(b)),
                  combined(columns_of(a), inner[1], columns_of(b)), extents, wanted);
}

}  // namespace cupric::detail
