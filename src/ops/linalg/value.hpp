// Array formulas whose element type is known only at run time. They build the nodes that users' formulas
// do, so they fuse and run on either device.
#pragma once

#include "cupric/reductions.hpp"
#include "expr/graph/node.hpp"

namespace cupric::detail::routines::dense {

/// An array or an expression.
class value {
 public:
  value() = default;
  value(handle node) : node_(std::move(node)) {}
  value(const argument& x, dtype type);

  operator argument() const { return {node_, type()}; }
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

  value as(dtype type) const { return {*this, type}; }
  /// Indexes the last axes.
  template <class... Index>
  value last(Index... index) const {
    return subscripted(*this, {ellipsis, index...});
  }

 private:
  handle node_;
};

/// A value or a number.
struct term : argument {
  term(const dense::value& x) : argument(x) {}
  term(number auto x) : argument(scalar(x)) {}
};

value combined(operation op, const term& a, const term& b);
value where(const value& condition, const term& a, const term& b);

#define CUPRIC_FORMULA_1(name, op) \
  inline value name(const value& a) { return apply(operation::op, a.type(), {a}); }
#define CUPRIC_FORMULA_2(name, op) \
  inline value name(const term& a, const term& b) { return combined(operation::op, a, b); }
// clang-format off
CUPRIC_FORMULA_1(abs, abs)
CUPRIC_FORMULA_1(conj, conj)
CUPRIC_FORMULA_1(imag, imag)
CUPRIC_FORMULA_1(isfinite, isfinite)
CUPRIC_FORMULA_1(log, log)
CUPRIC_FORMULA_1(real, real)
CUPRIC_FORMULA_1(sign, sign)
CUPRIC_FORMULA_1(sqrt, sqrt)
CUPRIC_FORMULA_1(square, square)
CUPRIC_FORMULA_1(operator!, logical_not)
CUPRIC_FORMULA_2(hypot, hypot)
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
value sum(const value& x, const reduce_options& over);
value prod(const value& x, const reduce_options& over);
value min(const value& x, const reduce_options& over);
/// Of numbers that are not negative, so no elements give 0.
value max(const value& x, const reduce_options& over);

value filled(scalar number, dtype type, const shape& extents, device place);
/// 0, 1, 2, ... as int64, on the device of whatever it is combined with.
value positions(std::int64_t count);
/// Each element's column less its row, in matrices of that size: 0 on the diagonal and positive above it.
value height(std::int64_t rows, std::int64_t columns);
value identity(dtype type, const shape& extents, device place);

/// These rearrange the last two axes.
value transposed(const value& x);
value diagonal(const value& x, std::int64_t offset = 0);
value adjoint(const value& x);

shape with_batch(const shape& batch, const shape& last);

/// The row-major position of the first true element, if there is one. Waits for the device.
std::optional<std::int64_t> first_true(const value& x);
/// The element at a row-major position. Waits for the device.
double element_at(const value& x, std::int64_t position);

}  // namespace cupric::detail::routines::dense
