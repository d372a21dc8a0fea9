// Array formulas whose element type is known only at run time, as in PyTorch. They build the nodes that
// users' formulas do, so they fuse and run on either device.
#pragma once

#include "cupric/rearranging.hpp"
#include "ops/building.hpp"

namespace cupric::detail::dense_ops {

/// An array or an expression.
class tensor {
 public:
  tensor() = default;
  tensor(handle node) : node_(std::move(node)) {}
  tensor(const argument& x, dtype type) : node_(graph::take_as(x, type)) {}

  operator argument() const { return {node_, type()}; }
  /// Gives its value away, so that the function can reuse or free the storage.
  argument surrendered() { return pass(std::move(node_)); }
  const handle& node() const { return node_; }

  dtype type() const { return node_->type; }
  device place() const { return *node_->place; }
  const shape& extents() const { return node_->extents; }
  std::int64_t size() const { return node_->size; }
  int rank() const { return extents().size(); }

  std::int64_t rows() const { return extents()[-2]; }
  std::int64_t columns() const { return extents()[-1]; }
  /// The axes before those two.
  shape batch() const { return std::span(extents().begin(), extents().end() - 2); }

  tensor as(dtype type) const { return {*this, type}; }
  /// Indexes the last axes.
  template <class... Index>
  tensor last(Index... index) const {
    return subscripted(*this, {ellipsis, index...});
  }

 private:
  handle node_;
};

/// A tensor or a number.
struct term : argument {
  term(const dense_ops::tensor& x) : argument(x) {}
  term(number auto x) : argument(scalar(x)) {}
};

inline dtype common_type(const term& a, const term& b) {
  if (a.is_scalar() == b.is_scalar()) return promote(a.type, b.type);
  return a.is_scalar() ? promote_with_scalar(b.type, a.type) : promote_with_scalar(a.type, b.type);
}

inline tensor where(const tensor& condition, const term& a, const term& b) {
  return select(condition, a, b, common_type(a, b));
}

#define CUPRIC_FORMULA_1(name, op) \
  inline tensor name(const tensor& a) { return apply(operation::op, a.type(), {a}); }
#define CUPRIC_FORMULA_2(name, op) \
  inline tensor name(const term& a, const term& b) { return apply(operation::op, common_type(a, b), {a, b}); }
// clang-format off
CUPRIC_FORMULA_1(abs, abs)
CUPRIC_FORMULA_1(conj, conj)
CUPRIC_FORMULA_1(exp2, exp2)
CUPRIC_FORMULA_1(floor, floor)
CUPRIC_FORMULA_1(imag, imag)
CUPRIC_FORMULA_1(isfinite, isfinite)
CUPRIC_FORMULA_1(log, log)
CUPRIC_FORMULA_1(log2, log2)
CUPRIC_FORMULA_1(real, real)
CUPRIC_FORMULA_1(sign, sign)
CUPRIC_FORMULA_1(sqrt, sqrt)
CUPRIC_FORMULA_1(square, square)
CUPRIC_FORMULA_1(operator!, logical_not)
CUPRIC_FORMULA_2(hypot, hypot)
CUPRIC_FORMULA_2(maximum, maximum)
CUPRIC_FORMULA_2(minimum, minimum)
CUPRIC_FORMULA_2(pow, pow)
CUPRIC_FORMULA_2(operator+, add)
CUPRIC_FORMULA_2(operator-, subtract)
CUPRIC_FORMULA_2(operator*, multiply)
CUPRIC_FORMULA_2(operator/, divide)
CUPRIC_FORMULA_2(operator<, less)
CUPRIC_FORMULA_2(operator<=, less_equal)
CUPRIC_FORMULA_2(operator>, greater)
CUPRIC_FORMULA_2(operator&&, logical_and)
CUPRIC_FORMULA_2(operator||, logical_or)
CUPRIC_FORMULA_2(equal, equal)
// clang-format on
#undef CUPRIC_FORMULA_1
#undef CUPRIC_FORMULA_2

/// These keep the type, so the sum of bools is whether any is true.
inline tensor sum(const tensor& x, const reduce_options& over) {
  return reduced(x.type() == dtype::boolean ? reduce_op::any : reduce_op::sum, x, x.type(), over);
}
inline tensor prod(const tensor& x, const reduce_options& over) {
  return reduced(reduce_op::prod, x, x.type(), over);
}
inline tensor min(const tensor& x, const reduce_options& over) {
  return reduced(reduce_op::min, x, x.type(), over);
}
/// Of numbers that are not negative, so no elements give 0.
inline tensor max(const tensor& x, const reduce_options& over) {
  return x.size() == 0 ? sum(x, over) : reduced(reduce_op::max, x, x.type(), over);
}

/// 0, 1, 2, ... as int64, on the device of whatever it is combined with.
inline tensor positions(std::int64_t count) { return build::positions(count); }
inline tensor diagonal_offsets(std::int64_t rows, std::int64_t columns) {
  return build::diagonal_offsets(rows, columns);
}
inline tensor identity(dtype type, const shape& extents, device place) {
  return where(equal(diagonal_offsets(extents[-2], extents[-1]), 0), true,
               tensor(graph::filled(0, type, extents, place)));
}

/// These rearrange the last two axes.
inline tensor transposed(const tensor& x) { return with_axes_moved(x, -1, -2); }
inline tensor diagonal(const tensor& x, std::int64_t offset = 0) { return diagonal_of(x, offset); }
inline tensor adjoint(const tensor& x) { return is_complex(x.type()) ? conj(transposed(x)) : transposed(x); }

inline shape with_batch(const shape& batch, const shape& last) {
  return build::splice(batch, batch.size(), 0, last);
}

/// The row-major position of the first true element, if there is one. Waits for the device.
inline std::optional<std::int64_t> first_true(const tensor& x) {
  if (x.size() == 0) return std::nullopt;
  std::int64_t position = 0;
  read_item(
      pass(select(sum(x, {}), tensor(reduced(reduce_op::argmax, x, x.type(), {})), scalar(-1), dtype::int64)),
      &position);
  return position < 0 ? std::nullopt : std::optional(position);
}

/// The element at a row-major position. Waits for the device.
inline double element_at(const tensor& x, std::int64_t position) {
  return build::item<double>(tensor(reshaped(x, -1)).last(position).node());
}

}  // namespace cupric::detail::dense_ops
